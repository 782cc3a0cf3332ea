// Package seatbelt is the process wall on macOS, which has no namespaces and so
// no guest program. A command works on the real folder under a Seatbelt profile,
// and its one way out is a proxy in front of the gateway.
//
// There is no share, and hence no receipt, no undo and no held write: what the
// share would hold is refused. None of this has run on a Mac.
package seatbelt

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wall/view"
)

// No service here opens an application, a keychain or a connection for its caller.
const base = `(version 1)
(deny default)
(allow process-exec process-fork pseudo-tty ipc-posix-sem ipc-posix-shm sysctl-read file-read-metadata)
(allow process-info* signal (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup (global-name "com.apple.logd") (global-name "com.apple.system.logger") (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership"))
(allow file-read* file-map-executable (literal "/") (subpath "/System/Library") (subpath "/System/Cryptexes")
  (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/Library/Apple") (subpath "/Library/Developer") (subpath "/Library/Frameworks")
  (subpath "/Library/Java") (subpath "/Applications/Xcode.app") (subpath "/private/var/db/timezone") (subpath "/private/var/select"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/random") (literal "/dev/urandom")
  (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
`

// A Profile is Seatbelt's rules, of which the last that matches decides. Paths are parameters, so none can be read as a rule.
type Profile struct {
	text  strings.Builder
	paths []string
}

// NewProfile allows the view, the folders, the private folder, the terminal and the proxy's port.
func NewProfile(shown view.View, folders []share.Folder, private, terminal string, port int) (*Profile, error) {
	p := &Profile{}
	p.text.WriteString(base)
	fmt.Fprintf(&p.text, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", port)
	if terminal != "" {
		p.rule("allow file-read* file-write-data file-ioctl", "literal", terminal)
	}
	const tiocsti = 0x80017472 // types into the user's shell
	fmt.Fprintf(&p.text, "(deny file-ioctl (ioctl-command %d))\n", uint32(tiocsti))
	for _, m := range shown.Mounts {
		if m.Hide != "" {
			p.rule("deny file-read*", "subpath", m.Path)
		} else if m.Link == "" {
			p.rule("allow file-read* file-map-executable", "subpath", m.Path)
		}
	}
	p.rule("allow file-read* file-map-executable file-write*", "subpath", private)
	for _, folder := range folders {
		p.rule("allow file-read* file-map-executable", "subpath", folder.Host)
		if !folder.ReadOnly {
			p.rule("allow file-write*", "subpath", folder.Host)
		}
	}
	for _, folder := range folders {
		if err := p.guard(folder); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Profile) parameter(path string) string {
	p.paths = append(p.paths, path)
	return fmt.Sprintf(`(param "P%d")`, len(p.paths)-1)
}

func (p *Profile) rule(action, filter, path string) {
	fmt.Fprintf(&p.text, "(%s (%s %s))\n", action, filter, p.parameter(path))
}

// guard applies the path rules to the files that a folder has now, and to the names that are always held.
func (p *Profile) guard(f share.Folder) error {
	if f.ReadOnly {
		p.rule("deny file-write*", "subpath", f.Host)
	}
	if f.Plain {
		return nil
	}
	rules, err := pathrule.New(f.Host, pathrule.Config{Hide: f.Hide, Show: f.Show, Hold: f.Hold, GitDir: f.GitDir})
	if err != nil {
		return err
	}
	for _, name := range pathrule.HeldNames() {
		fmt.Fprintf(&p.text, "(deny file-write* (require-all (subpath %s) (regex #\"/%s(/|$)\")))\n", p.parameter(f.Host), anyCase(name))
	}
	pinned := map[string]bool{".": true}
	return filepath.WalkDir(f.Host, func(path string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(f.Host, path)
		if err != nil || relative == "." {
			return err
		}
		switch rules.Of(relative, pathrule.KindOf(entry.Type())) {
		case pathrule.Hidden:
			p.rule("deny file-read* file-write*", "subpath", path)
		case pathrule.Held:
			p.rule("deny file-write*", "subpath", path)
		default:
			return nil
		}
		// Renaming a folder above it would take it out of the rule.
		for dir := filepath.Dir(relative); !pinned[dir]; dir = filepath.Dir(dir) {
			pinned[dir] = true
			p.rule("deny file-write-unlink", "literal", filepath.Join(f.Host, dir))
		}
		if entry.IsDir() {
			return filepath.SkipDir
		}
		return nil
	})
}

func anyCase(name string) string {
	return regexp.MustCompile("[a-z]").ReplaceAllStringFunc(regexp.QuoteMeta(name), func(c string) string { return "[" + c + strings.ToUpper(c) + "]" })
}

// String is the profile's text.
func (p *Profile) String() string { return p.text.String() }

// Definitions are the arguments that give sandbox-exec the parameters.
func (p *Profile) Definitions() (args []string) {
	for i, path := range p.paths {
		args = append(args, "-D", fmt.Sprintf("P%d=%s", i, path))
	}
	return args
}
