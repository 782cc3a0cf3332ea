# Stays on the server, as the program "rules".

hardening=($sshd_conf $state/inbound.nft)

load() { for file in $state/*.nft; do nft -f "$file"; done; }

# While hardening is on trial, the folder "trial" holds the files as they were before it.
put_back() {
	for file in "${hardening[@]}"; do
		if [ -e "$state/trial/${file##*/}" ]; then put "$file" <"$state/trial/${file##*/}"; else rm -f "$file"; fi
	done
}

case ${1:-} in
load)
	load
	;;
boot)
	if [ -d $state/trial ]; then
		put_back
		rm -r $state/trial
	fi
	load
	;;
rollback)
	lock
	[ -d $state/trial ] || exit 0
	put_back
	set +e # each step may be the one that lets the admin back in
	drop_table jetable-inbound | nft -f -
	restart_sshd
	rm -r $state/trial
	load
	;;
*)
	die "usage: $0 load|boot|rollback"
	;;
esac
