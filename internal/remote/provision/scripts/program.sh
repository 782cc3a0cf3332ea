# Installs the two programs that follow on its input. The old ones stay until both have arrived, and run.

lock
mkdir -p $lib
cd $lib
trap 'rm -f jetable~ jetable-guest~' EXIT
receive() {
	head -c "$2" >"$1~"
	[ "$(stat -c %s "$1~")" = "$2" ] || die "$1 was cut short"
	chmod 755 "$1~"
}
receive jetable "$jetable_size"
receive jetable-guest "$guest_size"
./jetable~ version >/dev/null </dev/null || die "this jetable does not run here; build it with CGO_ENABLED=0, and name it with --binary"
rm -f stamp
sync jetable~ jetable-guest~
mv jetable-guest~ jetable-guest
mv jetable~ jetable
put $lib/stamp <<<"$stamp"
