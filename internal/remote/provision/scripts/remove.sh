# Removes what the other scripts added. It can be run again if it is cut short.

trap '' HUP PIPE
lock
[ ! -e $state/account ] || account=$(<$state/account)

# The rules stay for as long as the account does.
if find_account && [ "$gecos" = "$description" ]; then
	usermod --expiredate 1 "$account"
	loginctl disable-linger "$account"
	# A stop alone would wait minutes for a process that does not heed it.
	systemctl kill --signal=KILL "user-$uid.slice" 2>/dev/null || :
	systemctl stop "user-$uid.slice" || :
	as_account bash -c 'kill -KILL -1' 2>/dev/null || :
	for _ in {1..100}; do
		userdel --remove "$account" 2>/dev/null && break
		[ $? = 8 ] || break # a process is still ending
		sleep 0.2
	done
	if getent passwd "$account" >/dev/null; then userdel --remove "$account"; fi
	# The next new user may get the same id.
	find /tmp /var/tmp /dev/shm /var/spool -xdev -depth -uid "$uid" -delete || :
fi

systemctl -q stop jetable-rollback.timer jetable-rules.service 2>/dev/null || :
if [ -e $sshd_conf ]; then
	rm $sshd_conf
	restart_sshd
fi
if [ -e $apparmor_profile ]; then
	apparmor_parser --remove $apparmor_profile || :
fi
rm -f $unit $unit_link $nftables_hook $logind_conf $apparmor_profile $updates_conf
rmdir ${nftables_hook%/*} ${logind_conf%/*} 2>/dev/null || :
systemctl daemon-reload
if command -v nft >/dev/null; then
	{ drop_table jetable && drop_table jetable-inbound; } | nft -f -
fi

if [ -s $state/packages ]; then
	added=$(<$state/packages)
	if systemctl -q is-enabled nftables.service 2>/dev/null; then # the admin has rules of their own by now
		added=$(grep -vx nftables <<<"$added" || :)
	fi
	# dpkg, unlike apt, leaves a package that another has come to need.
	[ -z "$added" ] || DEBIAN_FRONTEND=noninteractive dpkg --purge $added 9<&- || :
	kept=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' $(<$state/packages) 2>/dev/null | sed -n 's/^installed //p' || :)
	if [ "$kept" ]; then
		printf '%s install\n' $kept | dpkg --set-selections || :
		printf '@kept %s\n' $kept
	fi
fi
rm -rf $lib $state
sync
