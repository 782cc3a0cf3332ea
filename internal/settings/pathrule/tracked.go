package pathrule

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jetable/jetable/internal/host/confine"
	"github.com/jetable/jetable/internal/host/gitfile"
)

// tracked is what one index says of the paths that could be folders of dependencies.
type tracked struct {
	index os.FileInfo
	paths map[string]bool // nil if the index cannot be read
}

// gitLeavesOut reports whether git ignores a folder, and tracks nothing in it. The caller holds mu.
func (s *Set) gitLeavesOut(dir string) bool {
	top, ok := CheckoutOf(filepath.Dir(dir))
	if !ok {
		return false
	}
	gitDir := filepath.Join(top, ".git")
	if target, ok := strings.CutPrefix(string(readSmall(gitDir)), "gitdir: "); ok {
		gitDir = absolute(top, strings.TrimSpace(target))
	}
	common := absolute(gitDir, strings.TrimSpace(string(readSmall(filepath.Join(gitDir, "commondir")))))
	folder := strings.TrimPrefix(dir, top+"/")
	if !ignores(top, common, folder) {
		return false
	}
	file := filepath.Join(gitDir, "index")
	info, err := os.Stat(file)
	if err != nil {
		return os.IsNotExist(err)
	}
	if last := s.tracked.index; last == nil || !os.SameFile(last, info) || !last.ModTime().Equal(info.ModTime()) {
		s.tracked = tracked{info, readTracked(file, info, common)}
	}
	return s.tracked.paths != nil && !s.tracked.paths[strings.Join(split(folder), "/")]
}

func readTracked(file string, info os.FileInfo, common string) map[string]bool {
	if !info.Mode().IsRegular() {
		return nil
	}
	var index *os.File
	var err error
	confine.Outside(func() { index, err = os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0) })
	if err != nil {
		return nil
	}
	defer index.Close()
	hashSize := gitfile.SHA1
	VisitGitConfig(readSmall(filepath.Join(common, "config")), func(section, _, key, value string) {
		if section == "extensions" && key == "objectformat" && value == "sha256" {
			hashSize = gitfile.SHA256
		}
	})
	paths, room := map[string]bool{}, 16<<20
	err = gitfile.ReadIndex(index, hashSize, func(e gitfile.Entry) {
		names := split(e.Path)
		for i := range names {
			if room < 0 || candidate(names[:i+1]) == other {
				continue
			}
			if key := strings.Join(names[:i+1], "/"); !paths[key] {
				paths[key], room = true, room-len(key)-32
			}
		}
	})
	if err != nil || room < 0 {
		return nil
	}
	return paths
}
