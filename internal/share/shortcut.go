package share

import (
	"strings"

	"golang.org/x/sys/unix"
)

// A walk costs three system calls for each folder on the way. Where the kernel can open a path
// without following a symlink, one that was walked before is opened in one go. That counts only
// if it leads to the very folder that the walk came to, with all of its checks.

// maxShortcuts bounds the paths that are remembered.
const maxShortcuts = 1 << 12

// shortcuts has the folders that walks have come to, by path.
type shortcuts map[string]fileID

func (all shortcuts) add(path string, id fileID) {
	if len(all) >= maxShortcuts {
		clear(all)
	}
	all[strings.Clone(path)] = id
}

// shortcut opens the host's folder at a path that is not veiled, or returns noDir.
func (f *folder) shortcut(path string) int {
	id, known := f.shortcuts[path]
	if !known {
		return noDir
	}
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if _, isHeld := f.store.Get(path[:end]); isHeld {
			return noDir
		}
	}
	dir, err := openBeneath(f.root, path)
	if err != nil {
		return noDir
	}
	var st unix.Stat_t
	if unix.Fstat(dir, &st) != nil || idOf(&st) != id {
		_ = unix.Close(dir)
		return noDir
	}
	return dir
}
