# Makes the account and its rules. Nobody can log in to it until the rules are loaded.

lock
put $state/version <<<"$format"
put $state/account <<<"$account"

if ! find_account; then
	# No password matches "*". With the usual "!" some SSH servers refuse keys too.
	useradd --create-home --home-dir "/home/$account" --user-group --shell /bin/bash --password '*' \
		--comment "$description" --key HOME_MODE=0700 "$account"
	find_account
fi
[ "$gecos" = "$description" ] || die "the user $account is not jetable's"
if [ -e /dev/kvm ] && getent group kvm >/dev/null; then
	usermod --append --groups kvm "$account"
fi

# Building an image takes subordinate ids. Sockets of those are the account's too.
for kind in uid gid; do
	: >>/etc/sub$kind
	if ! grep -q "^$account:" /etc/sub$kind; then
		first=$(awk -F: 'BEGIN { n = 100000 } $2 + $3 > n { n = $2 + $3 } END { printf "%.0f", n }' /etc/sub$kind)
		usermod --add-sub${kind}s "$first-$((first + 65535))" "$account"
	fi
done
owners="meta skuid $uid goto account"
while IFS=: read -r user first count; do
	if [ "$user" = "$account" ] || [ "$user" = "$uid" ]; then
		owners+="; meta skuid $first-$((first + count - 1)) goto account"
	fi
done </etc/subuid

put $state/account.nft <<END
$(drop_table jetable)
table inet jetable {
	chain output {
		type filter hook output priority filter; policy accept;
		$owners
		# Only the answer tells who listens on a local port. This one is another user's.
		ct mark 0x6a657401 ct direction reply tcp flags & (syn | ack) == syn | ack ct mark set 0x6a657402 drop
	}
	chain account {
		meta l4proto { tcp, udp } th dport 53 accept
		ct mark 0x6a657402 goto refuse
		# A local port that leads on to a container, as Docker's do. Its answer would not pass this way.
		oif lo ct status dnat goto refuse
		oif lo meta l4proto tcp ct state new ct mark set 0x6a657401
		oif lo meta l4proto tcp accept
		# Where clouds hand out a server's credentials.
		ip daddr { 169.254.0.0/16, 168.63.129.16, 100.100.100.200, 192.0.0.192 } goto refuse
		ip6 daddr { fe80::/10, fd00:ec2::/32, fd20:ce::254, fd00:42::42, fd00:a9fe:a9fe::1, fd00:c1::a9fe:a9fe } goto refuse
		tcp dport { $ports } accept
		goto refuse
	}
	chain refuse {
		meta l4proto tcp reject with tcp reset
		reject with icmpx type admin-prohibited
	}
}
END
put $lib/rules 755 <<<"$rules_script"
"$lib/rules" load
usermod --expiredate '' "$account" >/dev/null # a removal that was cut short leaves it expired

changed=
put $unit <<END
[Unit]
Description=jetable's firewall rules
DefaultDependencies=no
After=local-fs.target nftables.service
Wants=network-pre.target
Before=network-pre.target ssh.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=$lib/rules boot

[Install]
WantedBy=sysinit.target
END
put $nftables_hook <<END
# This service empties every table, and not only its own.
[Service]
ExecStartPost=-$lib/rules load
ExecReload=-$lib/rules load
ExecStopPost=-$lib/rules load
END
if [ "$changed" ] || [ ! -e $unit_link ]; then
	systemctl -q enable jetable-rules.service
fi

if [ "$apparmor" ]; then
	put $apparmor_profile <<-END
		abi <abi/4.0>,
		profile jetable-remote $lib/jetable flags=(unconfined) {
		  userns,
		}
	END
	apparmor_parser --replace --skip-cache $apparmor_profile
fi

if grep -qsiE '^\s*KillUserProcesses\s*=\s*(yes|true|on|1)' /etc/systemd/logind.conf {/etc,/usr/lib}/systemd/logind.conf.d/*.conf; then
	printf '[Login]\nKillExcludeUsers=root %s\n' "$account" | put $logind_conf
	systemctl kill --signal HUP systemd-logind.service
fi
[ -e "/var/lib/systemd/linger/$account" ] || loginctl enable-linger "$account"

as_account sh -ec 'cd "$1"; umask 077; mkdir -p work .ssh; chmod 700 . work .ssh
	cat >.ssh/authorized_keys~; mv .ssh/authorized_keys~ .ssh/authorized_keys' sh "$home" <<<"$keys"
sync
