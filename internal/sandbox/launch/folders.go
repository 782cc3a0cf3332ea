package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/share"
)

// folders returns what the guest sees of the host, the project first.
func (r Request) folders() ([]share.Folder, error) {
	if r.Forwarded != nil {
		return slices.Concat(copies(r.Forwarded), r.Folders), nil
	}
	s := r.Settings
	if s.Project == "" {
		return nil, nil
	}
	var folders []share.Folder
	for _, wanted := range append([]settings.Share{{Path: s.Project}}, s.Shares...) {
		host, err := filepath.EvalSymlinks(wanted.Path)
		if err != nil || !hostpath.IsFolder(host) {
			return nil, fmt.Errorf("cannot share %s: it is not a folder; give one that exists", wanted.Path)
		}
		if link, ok := linkIn(s.Project, wanted.Path); ok {
			if _, inside := share.Beneath(s.Project, host); !inside {
				return nil, fmt.Errorf("cannot share %s: %s is a link out of the project, which a sandbox could have made; if you mean %s, name that", wanted.Path, link, host)
			}
		}
		folder := share.Folder{
			Host: host, Guest: host, ReadOnly: wanted.ReadOnly || s.ReadOnly, Review: s.Review,
			Hide: s.Hide, Show: s.Show, Hold: s.Hold, GuestOnly: s.GuestOnly,
		}
		if s.Fresh && len(folders) == 0 { // the job works in a clone
			folder.ReadOnly = true
		}
		// What cannot be installed into is of more use as the host has it.
		folder.Dependencies = !s.ShareDependencies && !folder.ReadOnly
		folder.GitDir = filepath.Base(host) == ".git"
		if host == "/" {
			folder.Guest = "/host"
		}
		if err := r.checkReach(folder); err != nil {
			return nil, err
		}
		folders = nest(folders, folder)
	}
	project := folders[0]
	project.ReadOnly = project.ReadOnly && !s.Fresh // the clone's commits come back to its git directory
	git, err := share.GitFolders(project, folders[1:]...)
	return slices.Concat(folders, git, r.Folders), err
}

// checkReach asks before a folder that holds the user's home is shared, and
// refuses one among jetable's own files, which the share hides from above: with
// those the guest could read secrets, forge trust and receipts, and change every
// later machine.
func (r Request) checkReach(folder share.Folder) error {
	if _, ok := share.Beneath(folder.Host, os.Getenv("HOME")); ok || folder.Host == "/" {
		if err := r.Confirm("sharing " + folder.Host + " gives the sandbox your whole home folder, keys included"); err != nil {
			return err
		}
	}
	for _, own := range []string{r.Dirs.Config, r.Dirs.Data, r.Dirs.State} {
		if err := os.MkdirAll(own, 0o700); err != nil {
			return err
		}
		if _, ok := share.Beneath(own, folder.Host); ok {
			return fmt.Errorf("cannot share %s: it holds jetable's own files; work in another folder", folder.Host)
		}
	}
	return nil
}

// nest adds a folder to those shared so far, the first of which is the project.
func nest(folders []share.Folder, folder share.Folder) []share.Folder {
	for i, other := range folders {
		if other.Host == folder.Host {
			folders[i].ReadOnly = other.ReadOnly || folder.ReadOnly
			return folders
		}
	}
	if len(folders) == 0 {
		return []share.Folder{folder}
	}
	if path, inside := share.Beneath(folders[0].Host, folder.Host); inside {
		if folder.ReadOnly == folders[0].ReadOnly {
			return folders
		}
		for _, globs := range []*[]string{&folder.Hide, &folder.Show, &folder.Hold} {
			*globs = slices.Concat(*globs, rebase(*globs, folders[0].Host, path))
		}
	}
	return append(folders, folder)
}

// rebase rewrites the project's globs for its subfolder dir.
func rebase(globs []string, project, dir string) (rebased []string) {
	if pathrule.Covers(project, globs, dir) {
		return []string{"/**"}
	}
	for _, glob := range globs {
		glob = filepath.Clean("/" + strings.TrimPrefix(strings.TrimSpace(glob), project+"/"))
		rebased = append(rebased, pathrule.Remainders(glob, dir)...)
	}
	return rebased
}

// ConfirmFolders returns the shared folders once the user has answered for them, who is then asked no more.
func (r *Request) ConfirmFolders() ([]share.Folder, error) {
	folders, err := r.folders()
	if err == nil {
		r.Confirm = func(string) error { return nil }
	}
	return folders, err
}

// linkIn returns a symlink on the way to path that lies in dir.
func linkIn(dir, path string) (string, bool) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Readlink(path); err == nil {
			if _, inside := share.Beneath(dir, filepath.Dir(path)); inside {
				return path, true
			}
		}
	}
	return "", false
}
