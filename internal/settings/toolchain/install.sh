export MISE_DATA_DIR=$top/mise MISE_CACHE_DIR=/var/tmp/mise-cache MISE_GLOBAL_CONFIG_FILE=$top/mise.toml MISE_YES=1
# npm follows the user's mirror, and mise's own client wants more of one than many have.
export MISE_NPM_SHELL_OUT=1 MISE_NPM_PACKAGE_MANAGER=npm MISE_USE_VERSIONS_HOST_TRACK=0
export MISE_CARGO_HOME=$top/cargo MISE_RUSTUP_HOME=$top/rustup
mkdir -p "$top/tools"
cd "$top"
installed= missing=

# has PROGRAM VERSION succeeds if the image's own is that version, or any for an empty one.
has() {
	command -v "$1" >/dev/null || return 1
	[ -z "$2" ] || case $("$1" --version 2>/dev/null | sed -n '1s/^[^0-9]*\([0-9.]*\).*/\1/p'). in "$2".*) ;; *) return 1 ;; esac
}

# proxied_go VERSION gets Go as Go itself would, from the module proxy. mise cannot do without GitHub, even with a mirror.
proxied_go() {
	case $1 in
	1.?|1.?.*|1.1?|1.1?.*|1.20|1.20.*) release=1.21.13 ;; # the proxy has none so old, and a later Go builds the same code
	1.??) release=$1.0 ;;
	*) release=$1 ;;
	esac
	module=golang.org/toolchain release=v0.0.1-go$release.linux-$(dpkg --print-architecture)
	curl -fsSL -o go.zip "${GOPROXY%%,*}/$module/@v/$release.zip" && unzip -q go.zip && rm go.zip &&
		mv "$module@$release" tools/go && chmod -R +x tools/go/bin tools/go/pkg/tool
}

# get LINK NAME VERSION has mise install a tool. One that fails does not stop the others.
get() {
	command -v mise >/dev/null || (fetch_mise) || { echo "mise could not be downloaded" && exit 1; }
	{ mise install "$2" 2>&1 || touch "$1.failed"; } | tee -a install.log
	if [ ! -e "$1.failed" ] && bin=$(mise bin-paths "$2" | head -n 1) && [ -d "$bin" ]; then
		# The host has to know the path beforehand. Programs such as Python look for their libraries above it.
		case $bin in
		*/bin) ln -s "${bin%/bin}" "$top/tools/$1" ;;
		*) mkdir "$top/tools/$1" && ln -s "$bin" "$top/tools/$1/bin" ;;
		esac
		installed=yes
	elif [ "$2" = go ] && proxied_go "$3" >>install.log 2>&1; then
		installed=yes
	else
		missing="$missing $2@$3"
	fi
}

