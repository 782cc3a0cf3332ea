# Comes before each of the other scripts, after the variables that jetable sets.

set -eu -o pipefail
export PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
umask 022
cd /

state=/var/lib/jetable-remote
unit=/etc/systemd/system/jetable-rules.service
unit_link=/etc/systemd/system/sysinit.target.wants/jetable-rules.service
nftables_hook=/etc/systemd/system/nftables.service.d/jetable.conf
logind_conf=/etc/systemd/logind.conf.d/jetable.conf
apparmor_profile=/etc/apparmor.d/jetable-remote
# sshd keeps the first value that it reads, so this name sorts before cloud-init's.
sshd_conf=/etc/ssh/sshd_config.d/00-jetable.conf
updates_conf=/etc/apt/apt.conf.d/52jetable-updates

die() { echo "$*" >&2; exit 1; }

# put FILE [MODE] replaces a file with its input, in one step. If that is a change, it sets changed.
put() {
	local new old=
	IFS= read -r -d '' new || :
	[ ! -e "$1" ] || IFS= read -r -d '' old <"$1" || :
	[ "$new" != "$old" ] || return 0
	changed=yes
	[ -d "${1%/*}" ] || mkdir -p "${1%/*}"
	printf %s "$new" >"$1~"
	[ -z "${2:-}" ] || chmod "$2" "$1~"
	sync "$1~"
	mv "$1~" "$1"
}

# lock keeps out another setup, and a rollback.
lock() {
	[ -d $state ] || mkdir -p $state
	exec 9<$state
	flock 9
}

# find_account sets uid, gecos and home, and fails if there is no such user.
# Only an account whose gecos is $description is ever changed or removed.
find_account() { IFS=: read -r _ _ uid _ gecos home _ < <(getent passwd "$account"); }

# as_account keeps root from following a link that the account has made.
as_account() { setpriv --reuid "$account" --regid "$account" --clear-groups "$@" 9<&-; }

# An SSH server that systemd's socket started does not survive a reload. Sessions survive a restart.
restart_sshd() { systemctl try-restart ssh.service; }

drop_table() { printf 'table inet %s\ndelete table inet %s\n' "$1" "$1"; }
