package journal

import "github.com/jetable/jetable/internal/host/nofollow"

func (j *Journal) noteName(path string, file nofollow.Info) {
	if j.names[file.ID] == nil {
		j.names[file.ID] = map[string]bool{}
	}
	j.names[file.ID][path] = true
}

// namesOf returns the paths of a file that has hard links. When it does not
// know them all, it searches the folder, but only once in a journal's life.
func (j *Journal) namesOf(file nofollow.Info) []string {
	var paths []string
	for path := range j.names[file.ID] {
		if info, err := j.folder.Lstat(path); err == nil && info.ID == file.ID {
			paths = append(paths, path)
		} else {
			delete(j.names[file.ID], path)
		}
	}
	if uint64(len(paths)) >= file.Links || j.scanned {
		return paths
	}
	j.scanned = true
	_ = j.folder.Walk(".", func(path string, info nofollow.Info, _ error) error {
		if info.Exists && !info.IsDir() && (info.Links > 1 || info.ID == file.ID) {
			j.noteName(path, info)
		}
		return nil
	})
	return j.namesOf(file)
}
