export MISE_DATA_DIR=$top/mise MISE_CACHE_DIR=/var/tmp/mise-cache MISE_GLOBAL_CONFIG_FILE=$top/mise.toml MISE_YES=1
# npm follows the user's mirror, and mise's own client wants more of one than many have.
export MISE_NPM_SHELL_OUT=1 MISE_NPM_PACKAGE_MANAGER=npm MISE_USE_VERSIONS_HOST_TRACK=0
export MISE_CARGO_HOME=$top/cargo MISE_RUSTUP_HOME=$top/rustup
mkdir -p "$top/bin" "$top/home"
cd "$top"
installed= missing=

# has PROGRAM VERSION succeeds if the image's own is that version, or any for an empty one.
has() {
	command -v "$1" >/dev/null || return 1
	[ -z "$2" ] || case $("$1" --version 2>/dev/null | sed -n '1s/^[^0-9]*\([0-9.]*\).*/\1/p'). in "$2".*) ;; *) return 1 ;; esac
}

# get LINK NAME VERSION has mise install a tool. One that fails does not stop the others.
get() {
	command -v mise >/dev/null || (fetch_mise) || { echo "mise could not be downloaded" && exit 1; }
	if mise install "$2" && home=$(mise where "$2") && bin=$(mise bin-paths "$2" | head -n 1) && [ -d "$bin" ]; then
		ln -sfn "$bin" "$top/bin/$1"
		ln -sfn "$home" "$top/home/$1"
		installed=yes
	else
		missing="$missing $2@$3"
	fi
}

