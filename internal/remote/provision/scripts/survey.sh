# Says what the server is like. It runs as the admin, without sudo, and changes nothing.

set +e
fact() { printf '@%s %s\n' "$1" "${2:-}"; }
each() { while IFS= read -r line || [ "$line" ]; do fact "$1" "$line"; done; }
echo

(. /etc/os-release && fact system "${PRETTY_NAME:-}" && fact distribution "${ID:-} ${VERSION_ID:-}")
fact arch "$(dpkg --print-architecture)"
[ -d /run/systemd/system ] && fact systemd
fact user "$(id -un)"
if [ $EUID = 0 ]; then
	fact root already
elif ! command -v sudo >/dev/null; then
	fact root never
elif sudo -k -n true; then
	fact root sudo
else
	fact root password
fi

dpkg-query -W -f '${db:Status-Status} ${Package}\n' $packages | sed -n 's/^installed //p' | each installed
[ -e $state/version ] && fact format "$(<$state/version)"
[ -e $state/account ] && fact account "$(<$state/account)"
[ -e $lib/stamp ] && [ -x $lib/jetable ] && fact stamp "$(<$lib/stamp)"
[ -e $state/packages ] && each added <$state/packages
[ -e $sshd_conf ] && fact hardened
if find_account; then
	[ "$gecos" = "$description" ] && fact exists || fact taken
elif [ -e "/home/$account" ]; then
	fact taken
fi
[ -e /dev/kvm ] && fact kvm
[ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ] && command -v apparmor_parser >/dev/null && fact apparmor
[ -r ~/.ssh/authorized_keys ] && each key <~/.ssh/authorized_keys

[ "${SSH_CONNECTION:-}" ] && fact ssh "${SSH_CONNECTION##* }" && fact client "${SSH_CONNECTION%% *}"
grep -qsx 'ENABLED=yes' /etc/ufw/ufw.conf && fact firewall ufw
[ -e /run/firewalld ] && systemctl -q is-active firewalld && fact firewall firewalld
grep -qsx 65534 /sys/class/net/*/type && fact tunnel
ss -Hlntu | each listening
exit 0
