package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/config"
	"github.com/jetable/jetable/internal/share"
)

// folders returns what the guest sees of the host, the project first.
func (r Request) folders() ([]share.Folder, error) {
	s := r.Settings
	var folders []share.Folder
	for _, wanted := range append([]config.Share{{Path: s.Project}}, s.Shares...) {
		host, err := filepath.EvalSymlinks(wanted.Path)
		if info, statErr := os.Stat(host); err != nil || statErr != nil || !info.IsDir() {
			return nil, fmt.Errorf("cannot share %s: it is not a folder; give one that exists", wanted.Path)
		}
		folder := share.Folder{
			Host: host, Guest: host, ReadOnly: wanted.ReadOnly || s.ReadOnly, Review: s.Review,
			Hide: s.Hide, Show: s.Show, GuestOnly: s.GuestOnly,
		}
		if s.Fresh && len(folders) == 0 { // the job works in a clone
			folder.ReadOnly = true
		}
		if host == "/" {
			folder.Guest = "/host"
		}
		if err := r.checkReach(&folder); err != nil {
			return nil, err
		}
		folders = append(folders, folder)
	}
	git, err := share.GitFolders(folders[0])
	return slices.Concat(folders, git, r.Folders), err
}

// checkReach asks before a folder that holds the user's home is shared, and
// keeps jetable's own files from the guest: with those it could read secrets,
// forge trust and receipts, and change every later machine.
func (r Request) checkReach(folder *share.Folder) error {
	if _, ok := beneath(folder.Host, os.Getenv("HOME")); ok || folder.Host == "/" {
		if err := r.Confirm("sharing " + folder.Host + " gives the sandbox your whole home folder, keys included"); err != nil {
			return err
		}
	}
	for _, own := range []string{r.Dirs.Config, r.Dirs.Data, r.Dirs.State} {
		if err := os.MkdirAll(own, 0o700); err != nil {
			return err
		}
		if _, ok := beneath(own, folder.Host); ok {
			return fmt.Errorf("cannot share %s: it holds jetable's own files; work in another folder", folder.Host)
		}
		if path, ok := beneath(folder.Host, own); ok {
			folder.Hide = append(slices.Clone(folder.Hide), "/"+literal.Replace(path))
		}
	}
	return nil
}

// literal makes a glob of a path.
var literal = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `{`, `\{`)

// beneath returns path relative to dir, if it is dir or inside it, under whatever name.
func beneath(dir, path string) (string, bool) {
	outer, err := os.Stat(dir)
	if err != nil {
		return "", false
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", false
	}
	for above := path; ; above = filepath.Dir(above) {
		if info, err := os.Stat(above); err == nil && os.SameFile(info, outer) {
			relative, err := filepath.Rel(above, path)
			return relative, err == nil
		}
		if above == filepath.Dir(above) {
			return "", false
		}
	}
}

// CheckFolders asks the questions, and finds the faults, that Spec would about the shared folders.
func (r Request) CheckFolders() error {
	_, err := r.folders()
	return err
}
