package dockerfile

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/wire"
)

// mount translates a flag of RUN, and returns the lines that take it back.
func (t *translation) mount(flag string) (undo string, err error) {
	text, isMount := strings.CutPrefix(flag, "--mount=")
	if text, err = t.word(text); err != nil {
		return "", err
	}
	options := map[string]string{"type": "bind"}
	for option := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(option, "=")
		options[name] = value
	}
	target := cmp.Or(options["target"], options["dst"], options["destination"])
	if isMount && (options["type"] == "cache" || options["type"] == "tmpfs") { // those only save time
		return "", nil
	} else if !isMount || options["type"] != "bind" || target == "" {
		return "", fmt.Errorf("RUN %s is not supported", flag)
	}
	source, context := path.Clean("/"+cmp.Or(options["source"], options["src"])), t.build.Context
	if from := options["from"]; from != "" {
		context = t.importFrom(from, []string{source})
	}
	// Only a mount point that is made here is removed again, and each has a variable of its own.
	made := fmt.Sprint("made", t.script.Len())
	fmt.Fprintf(&t.script, `%[4]s%[3]s=
if [ ! -e %[2]s ]; then
	%[3]s=yes
	mkdir -p %[2]s
	[ -d %[1]s ] || { rmdir %[2]s && : >%[2]s; }
fi
"$guest" %[5]s %[1]s %[2]s
`, printable.Word(context+source), printable.Word(t.absolute(target)), made, wire.FindProgram, wire.RoleBind)
	return fmt.Sprintf("\"$guest\" %[3]s %[1]s\n[ -z \"$%[2]s\" ] || rm -r %[1]s\n", printable.Word(t.absolute(target)), made, wire.RoleUnbind), nil
}
