package npm

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/wire"
)

// PortVariable tells Script the port of the host from which it can read Archive, and then NodeArchive.
const PortVariable = "JETABLE_PACKAGE_PORT"

const heading = "# npm package "

// Heading must be the first line of a script that has the lines of Offered.
func Heading(spec string) string { return heading + strconv.Quote(spec) + "\n" }

// Installs returns the package that a script from Script installs, or "" for any other script.
func Installs(script string) string {
	first, _, _ := strings.Cut(script, "\n")
	quoted, ok := strings.CutPrefix(first, heading)
	if spec, err := strconv.Unquote(quoted); ok && err == nil {
		return spec
	}
	return ""
}

// Offered is the lines that install what the host offers, and fail if it has nothing that the image can use.
const Offered = `unpack() { bash -c 'exec tar -x -B -b 2048 -f - -C ` + prefix + ` </dev/tcp/` + wire.HostName + `/$` + PortVariable + `' 2>/dev/null; }
finish() { sh -e ` + prefix + "/" + completion + `; }
! ls /lib/ld-musl-* >/dev/null 2>&1 && mkdir -p ` + prefix + ` && unpack && test -f ` + prefix + "/" + completion + ` &&
  { finish || { [ $? = ` + statusNoNode + ` ] && unpack && test -f ` + prefix + "/" + nodeWhole + ` && finish; }; } && rm ` + prefix + "/" + completion + "\n"

// Script returns what root runs in the guest to install NAME[@VERSION].
// Where it gets no whole Archive, or cannot use one, npm does the work.
func Script(spec string) string {
	name, _ := split(spec)
	remove := ":"
	if plainName(name) {
		remove = "rm -rf " + path.Join(prefix, modules, name)
	}
	return Heading(spec) + fmt.Sprintf(`%[1]s
if ! { %[2]s}; then
  %[1]s
  if command -v npm >/dev/null; then :
  elif command -v apt-get >/dev/null; then apt-get update -q || :; apt-get install -qy --no-install-recommends npm ca-certificates
  elif command -v apk >/dev/null; then apk add npm bash libstdc++
  elif command -v dnf >/dev/null; then dnf install -y npm
  else echo "this image has no npm to install the agent with; add it, or choose another image" >&2; exit 1
  fi
  cache=$(mktemp -d -p /var/tmp)
  npm_config_allow_scripts=%[3]s npm install --global --no-audit --no-fund --no-update-notifier --cache "$cache" %[4]s
  rm -rf "$cache"
fi
rm -f %[5]s
`, remove, Offered, printable.Word(name), printable.Word(spec), path.Join(prefix, completion))
}

// statusNoNode is that of a completion that cannot do without a newer Node.
const statusNoNode = "86"

// findNode sets $node to one that agents run on, which the project's own need not be.
const findNode = `node=
for found in $(command -v node) /usr/local/bin/node /usr/bin/node ` + prefix + "/" + nodeDir + `/bin/node; do
  if "$found" -e 'process.exit(+(parseInt(process.versions.node) < 20))' 2>/dev/null; then node=$found PATH=${found%/*}:$PATH; break; fi
done
`

// completion runs the package's own installer, and puts its programs in PATH.
// Without Node, those of the native files that have a program's name stand for it.
func (m manifest) completion(dir string, native []string) string {
	var programs map[string]string
	if only := ""; json.Unmarshal(m.Bin, &only) == nil {
		programs = map[string]string{path.Base(m.name): only}
	} else {
		_ = json.Unmarshal(m.Bin, &programs)
	}
	link := func(file, name string) string {
		return fmt.Sprintf("chmod +x %s\nln -sf %[1]s %s\n", printable.Word(file), printable.Word(path.Join(prefix, "bin", path.Base(name))))
	}
	with, without := ":\n", ":\n"
	for _, hook := range m.hooks() {
		with += "sh -c " + printable.Word(hook) + "\n"
	}
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		file := path.Join(dir, path.Join("/", programs[name]))
		with += link(file, name) + fmt.Sprintf(`[ "$(head -c 14 %s)" != '#!/usr/bin/env' ] || sed -i "1s| node| $node|" %[1]s`+"\n", printable.Word(file))
		if at := slices.IndexFunc(native, func(file string) bool { return path.Base(file) == name }); at >= 0 {
			without += link(native[at], name)
		} else {
			without += "exit " + statusNoNode + "\n"
		}
	}
	return "cd " + printable.Word(dir) + "\nmkdir -p " + prefix + "/bin\n" + findNode + "if [ -n \"$node\" ]; then\n" + with + "else\n" + without + "fi\n"
}
