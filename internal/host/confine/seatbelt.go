package confine

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/hostpath"
)

// The profile allows by default, since what a hypervisor asks of macOS is not documented. The last rule that matches decides.
const seatbeltBase = `(version 1)
(allow default)
(deny network* process-exec process-fork lsopen appleevent-send signal file-write*)
(allow signal (target self))
(deny file-read-data (subpath "/Users") (subpath "/Volumes") (subpath "/private/tmp") (subpath "/private/var/folders"))
(allow file-read-data file-write* (subpath "/dev/fd"))
`

// Seatbelt returns the arguments with which macOS's sandbox-exec holds program to the rules.
// Paths are parameters, so that none can be read as a rule.
func (r Rules) Seatbelt(program, home string) (args []string) {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	rule := func(action string, paths ...string) {
		for _, path := range paths {
			if path != "" {
				name := fmt.Sprint("P", len(args)/2)
				args = append(args, "-D", name+"="+hostpath.Resolved(path))
				fmt.Fprintf(&profile, "(%s (subpath (param %q)))\n", action, name)
			}
		}
	}
	rule("deny file-read-data", home)
	rule("allow file-read-data", slices.Concat(r.Read, r.Execute)...)
	rule("allow file-read-data file-write*", r.Write...)
	rule("allow process-exec", filepath.Dir(hostpath.Resolved(program)))
	return append(args, "-p", profile.String())
}
