# Runs as root on the server. It makes another computer, as a network namespace,
# puts listeners on both, and prints the connections that succeed.

if [ ! -e /run/netns/other ]; then
	modprobe veth
	ip -batch - <<-END
		netns add other
		link add here type veth peer name there netns other
		address add 192.0.2.1/24 dev here
		address add 2001:db8::1/64 dev here nodad
		link set here up
	END
	ip -n other -batch - <<-END
		address add 192.0.2.2/24 dev there
		address add 2001:db8::2/64 dev there nodad
		link set there up
	END
	# A local port that leads elsewhere, as one that Docker publishes does.
	nft -f - <<<'table ip published { chain output { type nat hook output priority -100; tcp dport 9003 dnat to 192.0.2.2:443; }; }'
fi

# The kernel completes a connection that nobody accepts.
listen() {
	local ports=$1
	shift
	read -r < <(exec "$@" perl -MSocket -e 'for (@ARGV) { socket($s{$_}, AF_INET6, SOCK_STREAM, 0); setsockopt($s{$_}, SOL_SOCKET, SO_REUSEADDR, 1);
		bind($s{$_}, pack_sockaddr_in6($_, Socket::IN6ADDR_ANY)) && listen($s{$_}, 99) or die $! } $| = 1; print "\n"; sleep' $ports)
	listeners+=" $!"
}
trap 'kill $listeners' EXIT
as() { setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"; }
listen '443 25 3128' nsenter --net=/run/netns/other
listen '9000 9001'
listen 9002 setpriv --reuid worker

try='for to in "${@:2}"; do timeout 5 bash -c ": </dev/tcp/$to" 2>/dev/null && echo "$1 $to" & done; wait'
outward='192.0.2.2/443 192.0.2.2/25 2001:db8::2/443 2001:db8::2/25'
as admin bash -c "$try" - admin 192.0.2.2/25 2001:db8::2/25 127.0.0.1/9000 192.0.2.1/9003
as worker bash -c "$try" - worker $outward 192.0.2.2/3128 127.0.0.1/9000 127.0.0.1/9002 192.0.2.1/9003
as "$(grep ^worker: /etc/subuid | cut -d: -f2)" bash -c "$try" - subordinate $outward
nsenter --net=/run/netns/other bash -c "$try" - other 192.0.2.1/9000 192.0.2.1/9001 2001:db8::1/9000 2001:db8::1/9001
