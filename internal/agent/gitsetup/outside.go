package gitsetup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

const (
	maxRepositoryFile = 1 << 20
	// maxNamed bounds the paths that one repository has looked up, and maxNotices what it has the user read.
	maxNamed   = 100
	maxNotices = 5
)

// Missing tells the user what the repository at dir, a shared folder, needs and the sandbox cannot see.
// A sandbox may have written the paths, so what they lead to is never opened.
func (h Host) Missing(dir string) []string {
	top, ok := pathrule.CheckoutOf(dir)
	switch home := hostpath.Resolved(h.env("HOME")); {
	case !ok:
		return nil
	case h.locate(top).shared != "":
	case dir == h.Project && !hostpath.Within(top, home): // a home that is kept in git does not make each folder part of it
		return []string{fmt.Sprintf("git will not work here: this folder is part of the repository %s, which is not shared; --repo shares all of it, and starts here", top)}
	default:
		return nil
	}
	gitDir := h.gitDirOf(top)
	if h.locate(gitDir).shared == "" {
		if filepath.Base(filepath.Dir(gitDir)) == "worktrees" {
			gitDir = filepath.Dir(filepath.Dir(gitDir))
		}
		if !isRepository(gitDir) {
			return nil
		}
		return []string{fmt.Sprintf("git will not work in %s: its git directory is not shared; add --share %s", top, printable.Word(gitDir))}
	}
	common := gitDir
	if named := strings.TrimSpace(h.sharedText(filepath.Join(gitDir, "commondir"))); named != "" {
		common = absolute(gitDir, named)
	}
	notices := slices.Concat(h.missingObjects(filepath.Join(common, "objects")), h.missingFiles(top, common))
	return notices[:min(len(notices), maxNotices)]
}

// missingObjects follows the alternates of a folder of objects, as far as they are shared.
func (h Host) missingObjects(objects string) (notices []string) {
	for stores, i := []string{objects}, 0; i < len(stores); i++ {
		if h.locate(stores[i]).shared == "" {
			if filepath.Base(stores[i]) == "objects" && isRepository(filepath.Dir(stores[i])) {
				notices = append(notices, h.outside("the repository's store of borrowed objects", stores[i], stores[i], "git will miss part of its history"))
			}
			continue
		}
		for line := range strings.Lines(h.sharedText(filepath.Join(stores[i], "info/alternates"))) {
			line = strings.TrimSpace(line)
			if store := absolute(stores[i], line); line != "" && line[0] != '#' && len(stores) < maxNamed && !slices.Contains(stores, store) {
				stores = append(stores, store)
			}
		}
	}
	return notices
}

// missingFiles looks at the paths in the repository's own settings.
func (h Host) missingFiles(top, common string) (notices []string) {
	var paths config
	promisors := map[string]bool{}
	pathrule.VisitGitConfig([]byte(h.sharedText(filepath.Join(common, "config"))), func(section, subsection, key, value string) {
		switch s := (setting{section, subsection, key, value}); s.name() {
		case "remote.*.promisor":
			promisors[subsection] = isTrue(value)
		case "core.hookspath", "core.excludesfile", "core.attributesfile", "include.path", "remote.*.url":
			paths = append(paths, s)
		}
	})
	for _, s := range paths[:min(len(paths), maxNamed)] {
		base := top
		if s.section == "include" {
			base = common
		}
		path := absolute(base, h.expand(strings.TrimPrefix(s.value, "file://")))
		if path == os.DevNull || !hostpath.Exists(path) || h.locate(path).shared != "" {
			continue
		}
		folder := path
		if strings.HasPrefix(s.value, "~") { // the guest has another home, so sharing would not help
			folder = ""
		} else if !hostpath.IsFolder(path) {
			folder = filepath.Dir(path)
		}
		if s.section != "remote" {
			notices = append(notices, h.outside("the repository's "+s.name(), path, folder, "git goes without it"))
		} else if promisors[s.subsection] && (isRepository(path) || isRepository(filepath.Join(path, ".git"))) {
			notices = append(notices, h.outside("the source of this partial clone", path, folder, "git cannot fetch the files that it lacks"))
		}
	}
	return notices
}

// outside words one notice. It offers to share folder, unless that is empty or has the user's home in it.
func (h Host) outside(what, path, folder, effect string) string {
	notice := fmt.Sprintf("%s, %s, is not shared, so %s", what, path, effect)
	if folder == "" || hostpath.Within(hostpath.Resolved(folder), hostpath.Resolved(h.env("HOME"))) {
		return notice
	}
	return notice + "; add --share " + printable.Word(folder+":ro")
}

// gitDirOf returns where the .git of a shared checkout says that its git directory is.
func (h Host) gitDirOf(top string) string {
	dotGit := filepath.Join(top, ".git")
	if target, err := os.Readlink(dotGit); err == nil {
		return absolute(top, target)
	}
	if target, ok := strings.CutPrefix(h.sharedText(dotGit), "gitdir: "); ok {
		return absolute(top, strings.TrimSpace(target))
	}
	return dotGit
}

// sharedText returns a plain file of a shared folder, and nothing for any other.
func (h Host) sharedText(path string) string {
	at := h.locate(path)
	if at.shared == "" {
		return ""
	}
	data, _ := at.read(maxRepositoryFile)
	return string(data)
}

func isRepository(gitDir string) bool {
	return hostpath.Exists(filepath.Join(gitDir, "HEAD")) && hostpath.IsFolder(filepath.Join(gitDir, "objects"))
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
