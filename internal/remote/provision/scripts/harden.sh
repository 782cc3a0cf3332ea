# Puts hardening on trial. Unless commit.sh runs in time, a timer takes it back, and so does a reboot.

[ ! -d $state/trial ] || "$lib/rules" rollback
systemctl -q stop jetable-rollback.timer jetable-rollback.service 2>/dev/null || :
lock
rm -rf $state/trial~
mkdir $state/trial~
for file in $sshd_conf $state/inbound.nft; do
	[ ! -e $file ] || cp $file $state/trial~
done
mv $state/trial~ $state/trial
sync
systemd-run -q --collect --unit jetable-rollback --on-active "$seconds" --timer-property AccuracySec=1s "$lib/rules" rollback

put $sshd_conf <<END
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitRootLogin $root_login
END
settings=$(sshd -T -C "user=$admin,host=${client:=::1},addr=$client")
[ "$root_login" = no ] || root_login='(prohibit|without)-password'
for line in 'passwordauthentication no' 'kbdinteractiveauthentication no' "permitrootlogin $root_login"; do
	grep -qixE "$line" <<<"$settings" ||
		die "sshd's own settings outrank $sshd_conf for ${line% *}; see that sshd_config begins with its Include, and look at its Match blocks"
done
restart_sshd

if [ "$tcp" ]; then
	put $state/inbound.nft <<-END
		$(drop_table jetable-inbound)
		table inet jetable-inbound {
		  chain input {
		    type filter hook input priority filter; policy drop;
		    ct state established,related accept
		    iif lo accept
		    meta l4proto { icmp, ipv6-icmp } accept
		    udp sport . udp dport { 67 . 68, 547 . 546 } accept # DHCP
		    tcp dport { $tcp$(sed -n 's/^port /, /p' <<<"$settings" | tr -d '\n') } accept
		    $([ -z "$udp" ] || echo "udp dport { $udp } accept")
		  }
		}
	END
else
	rm -f $state/inbound.nft
	drop_table jetable-inbound | nft -f -
fi
"$lib/rules" load
