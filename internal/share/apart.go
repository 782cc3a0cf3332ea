package share

import (
	"path/filepath"
	"slices"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

// RulesApart returns the path rules of one of a sandbox's folders, for a copy of it.
// The others that lie in it are copied by themselves, and the private ones not
// at all, so both are left out as if they were guest-only.
func RulesApart(f Folder, all []Folder, private ...string) (*pathrule.Set, error) {
	config := pathrule.Config{ReadOnly: f.ReadOnly, Hide: f.Hide, Show: f.Show, Hold: f.Hold, GuestOnly: slices.Clone(f.GuestOnly), GitDir: f.GitDir, Dependencies: f.Dependencies}
	var apart []string
	for _, other := range all {
		if path, inside := Beneath(f.Host, other.Host); inside && path != "." {
			apart = append(apart, path)
		}
	}
	for _, dir := range private {
		// By replacing a link on the way, a server could lead the next jetable, or ssh, to settings of its own making.
		for _, step := range append(hostpath.Links(dir), dir) {
			if above, inside := Beneath(f.Host, filepath.Dir(step)); inside {
				apart = append(apart, filepath.Join(above, filepath.Base(step)))
			}
		}
		if path, inside := Beneath(f.Host, dir); inside && path != "." {
			apart = append(apart, path)
		}
	}
	for _, path := range apart {
		config.GuestOnly = append(config.GuestOnly, "/"+pathrule.Literal(path))
	}
	return pathrule.New(f.Host, config)
}
