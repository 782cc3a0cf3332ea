# Installs $packages, and notes which packages are new, for remove.sh.

lock
trap '' HUP PIPE # dpkg is not to stop half way because the connection has
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
apt=(apt-get -q -y --no-install-recommends --no-remove -o DPkg::Lock::Timeout=600)

"${apt[@]}" update || echo "the lists of packages may be out of date"
"${apt[@]}" --simulate install $packages | awk '$1 == "Inst" && $3 !~ /^\[/ { print $2 }' >>$state/packages
sort -u -o $state/packages $state/packages
"${apt[@]}" install $packages 9<&-
