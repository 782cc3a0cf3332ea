package image

import (
	_ "embed" // for unpack.pl
	"strings"
)

//go:embed unpack.pl
var unpackScript string

// dpkgOptions leave out what a machine with no reader, and jetable's own initramfs, does not need.
var dpkgOptions = []string{
	"force-unsafe-io",
	"path-exclude=/etc/kernel/postinst.d/*",
	"path-exclude=/usr/share/man/man*/*", "path-exclude=/usr/share/locale/*",
	"path-exclude=/usr/share/doc/*", "path-include=/usr/share/doc/*/copyright",
}

// speedHooks are arguments that make mmdebstrap quicker, and change nothing in its result. In each, $1 is the new system.
var speedHooks = []string{
	// Once the essential packages are there, the others are fetched. apt later fetches any that are missing, and says what is wrong.
	`--setup-hook=exec 9>"$1/.fetching"; flock 9; {
		until [ -d "$1/usr/share/doc" ]; do sleep 0.1; done
		APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get install --download-only --yes -o Debug::NoLocking=1 \
			-o Dir::State::status="$1/.fetching" -o Dir::Cache::pkgcache= $JETABLE_PACKAGES
	} >/dev/null 2>&1 &`,
	// With --dpkgopt, the first files would each pass through a filter in Python. dpkg is about to unpack them again.
	`--extract-hook=cd "$1" && rm -rf usr/share/man/* usr/share/locale/* usr/share/doc/* &&
		printf '%s\n' "$JETABLE_DPKG" >etc/dpkg/dpkg.cfg.d/99mmdebstrap`,
	`--essential-hook=flock "$1/.fetching" rm "$1/.fetching" && printf %s "$JETABLE_UNPACK" >"$1/usr/sbin/dpkg" && chmod +x "$1/usr/sbin/dpkg"`,
	`--customize-hook=rm "$1/usr/sbin/dpkg"`,
}

// hookEnv is what speedHooks read.
func hookEnv(packages []string) []string {
	return []string{"JETABLE_DPKG=" + strings.Join(dpkgOptions, "\n"), "JETABLE_PACKAGES=" + strings.Join(packages, " "), "JETABLE_UNPACK=" + unpackScript}
}
