package listing

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/pathrule"
	"github.com/jetable/jetable/internal/share"
)

// Rules returns the path rules of one of a sandbox's folders, for its copy.
// The others that lie in it are listed by themselves, and the private ones not
// at all, so both are left out as if they were guest-only.
func Rules(f share.Folder, all []share.Folder, private ...string) (*pathrule.Set, error) {
	config := pathrule.Config{ReadOnly: f.ReadOnly, Hide: f.Hide, Show: f.Show, Hold: f.Hold, GuestOnly: slices.Clone(f.GuestOnly), GitDir: f.GitDir}
	apart := slices.Clone(private)
	for _, other := range all {
		apart = append(apart, other.Host)
	}
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`, `!`, `\!`)
	for _, dir := range apart {
		if path, inside := share.Beneath(f.Host, dir); inside && filepath.Clean(path) != "." {
			config.GuestOnly = append(config.GuestOnly, "/"+literal.Replace(path))
		}
	}
	return pathrule.New(f.Host, config)
}
