package agent

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/dirs"
)

// A Folder of the host outlives sandboxes. It is no part of the project, and has no rules or undo.
type Folder struct {
	Host, Guest string
	// Uncached is set where other sandboxes write, and the next read must see it.
	Uncached bool
	// Exclusive is set where only one sandbox at a time may have the folder.
	Exclusive bool
}

// folders makes the agent's login folder, and its conversation folders for one project.
func (d *Definition) folders(in dirs.Dirs, project string) ([]Folder, error) {
	var folders []Folder
	if d.Login != "" {
		folders = append(folders, Folder{Host: filepath.Dir(d.loginPath(in)), Guest: loginFolder, Uncached: true})
	}
	sum := sha256.Sum256([]byte(project))
	root := filepath.Join(in.State, "conversations", fmt.Sprintf("%.40s-%x", filepath.Base(project), sum[:6]), d.Name)
	for _, kept := range d.Conversations {
		name := strings.TrimLeft(strings.ReplaceAll(path.Clean(kept), "/", "-"), ".")
		folders = append(folders, Folder{Host: filepath.Join(root, name), Guest: guestPath(kept), Exclusive: d.Exclusive})
	}
	for _, folder := range folders {
		if err := os.MkdirAll(folder.Host, 0o700); err != nil {
			return nil, err
		}
	}
	return folders, nil
}

func (d *Definition) loginPath(in dirs.Dirs) string {
	return filepath.Join(in.State, "logins", d.Name, path.Base(d.Login))
}

// Ready reports whether the agent needs no key, has one among the guest's
// variables, or has a login that some sandbox left.
func (d *Definition) Ready(in dirs.Dirs, variables []string) bool {
	patterns := slices.Clone(d.OtherKeys)
	for _, key := range d.Keys {
		patterns = append(patterns, cmp.Or(key.As, key.Variable))
	}
	for _, variable := range variables {
		name, _, _ := strings.Cut(variable, "=")
		for _, pattern := range patterns {
			if matches, _ := path.Match(pattern, name); matches {
				return true
			}
		}
	}
	info, err := os.Lstat(d.loginPath(in))
	return len(d.Keys) == 0 || d.Login != "" && err == nil && info.Size() > int64(len("{}\n"))
}
