# A machine that comes back with its memory has done all this.
mkdir -p /run /var/log/jetable
mkdir /run/jetable-started 2>/dev/null || exit 0

# bind SOURCE TARGET
bind() {
	if [ -f "$1" ]; then
		mkdir -p "${2%/*}/" && { [ -e "$2" ] || : >"$2"; }
	else
		{ [ -e "$1" ] || own "$1"; } && mkdir -p "$2"
	fi
	"$guest" bind "$1" "$2"
}

# own FOLDER makes one that is missing, as the user's.
own() {
	[ -e "$1" ] || { mkdir -p "$1" && chown "$user:" "$1"; }
}

# briefly SECONDS NAME COMMAND... waits so long for a command, and then leaves it running: it may be a server.
briefly() {
	seconds=$1 name=$2
	shift 2
	"$@" </dev/null >>/var/log/jetable/start.log 2>&1 &
	job=$!
	{ sleep "$seconds" && kill -USR1 $$; } </dev/null >/dev/null 2>&1 &
	timer=$! late=
	trap late=yes USR1
	wait "$job" || [ -n "$late" ] || echo "$name failed; see /var/log/jetable/start.log in the sandbox"
	kill "$timer" 2>/dev/null
}

# listening counts the sockets that take connections.
listening() {
	cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep -c ' 0A '
}

# serve NAME ROOT RESTART starts a service, and waits until it is healthy, or if it has no such test, until it listens.
serve() {
	log=/var/log/jetable/$1.log script=$2/.jetable-service before=$(listening) waited=0
	{ while /bin/sh "$script" run; "$3"; do sleep 5; done; } </dev/null >>"$log" 2>&1 &
	job=$!
	while :; do
		/bin/sh "$script" check </dev/null >/dev/null 2>&1
		case $? in
		0) return ;;
		77) if [ "$(listening)" -gt "$before" ] || [ "$waited" -ge 20 ]; then return; fi ;;
		esac
		if ! kill -0 "$job" 2>/dev/null; then
			echo "the service $1 has ended; see $log in the sandbox"
			return
		elif [ "$waited" -ge 120 ]; then
			echo "the service $1 is not healthy yet; see $log in the sandbox"
			return
		fi
		sleep 1
		waited=$((waited + 1))
	done
}

