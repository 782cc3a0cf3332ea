# as USER COMMAND runs a shell command as a user, given by name or number.
as() {
	user=${1%%:*}
	while IFS=: read -r name _ id _; do
		if [ "$id" = "$user" ]; then user=$name; fi
	done </etc/passwd
	case $user in
	root | 0) /bin/sh -c "$2" ;;
	*) su -s /bin/sh -c "$2" "$user" ;;
	esac
}

# copy OWNER MODE TARGET SOURCE... is COPY.
copy() {
	owner=$1 mode=$2 target=$3 staged=/var/tmp/jetable-copy
	shift 3
	mkdir "$staged"
	[ $# = 1 ] || target=$target/
	for source; do
		if [ -d "$source" ]; then
			cp -pPR "$source/." "$staged"
			target=$target/
		elif [ -e "$source" ]; then
			cp -p "$source" "$staged"
		else
			cp -pP "$source" "$staged" # a link that leads nowhere yet
		fi
	done
	case $owner in *:*) ;; *) owner=$owner:$(id -g "$owner" 2>/dev/null || echo "$owner") ;; esac
	chown -hR "$owner" "$staged"
	[ -z "$mode" ] || chmod -R "$mode" "$staged"
	mkdir -p "${target%/*}/"
	for source in "$staged"/* "$staged"/.[!.]* "$staged"/..?*; do
		if [ -d "$source" ] && [ ! -L "$source" ]; then
			merge "$source" "$target/${source##*/}"
		elif [ -e "$source" ] || [ -L "$source" ]; then
			cp -pP "$source" "$target"
		fi
	done
	rm -rf "$staged"
}

# merge keeps the owner of a folder that exists, and follows a link to one, such as /lib.
merge() {
	if [ -d "$2" ]; then
		for inner in "$1"/* "$1"/.[!.]* "$1"/..?*; do
			if [ -e "$inner" ] || [ -L "$inner" ]; then cp -pPR "$inner" "$2/"; fi
		done
	else
		cp -pPR "$1" "$2"
	fi
}

# workdir USER FOLDER makes a folder that is missing, and those above it, as the user's.
workdir() {
	[ -d "$2/" ] || { workdir "$1" "${2%/*}" && mkdir -p "$2" && chown "$1" "$2"; }
}

