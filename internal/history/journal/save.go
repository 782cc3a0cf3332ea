package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// saving is a way to keep a file's content.
type saving int

const (
	notAtAll saving = iota // the content is not at risk
	byCopy
	byLink // the file is about to lose its name, so the journal can have it
)

// save keeps the content at path, if that is still the content from before s.
func (j *Journal) save(s *step, path string, info nofollow.Info, how saving) error {
	if !s.unsaved || how == notAtAll {
		return nil
	}
	// With a second name, the file could still be written.
	if how == byLink && info.Links == 1 && j.folder.LinkOut(path, savedPath(j.dir, s.number)) == nil {
		j.borrowed[info.ID] = s.number
		s.unsaved = false
		return nil
	}
	file, err := j.folder.OpenFile(path, os.O_RDONLY)
	if errors.Is(err, fs.ErrPermission) && j.folder.Chmod(path, info.Mode|0o400) == nil {
		file, err = j.folder.OpenFile(path, os.O_RDONLY)
		_ = j.folder.Chmod(path, info.Mode)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := j.store(s.number, file); err != nil {
		return err
	}
	s.unsaved = false
	return nil
}

// store makes a copy of file the saved content of a step, whole or not at all.
func (j *Journal) store(step int, file *os.File) error {
	partial := filepath.Join(j.dir, savedDir, "partial")
	_ = os.Remove(partial)
	err := nofollow.CopyOut(partial, file)
	if err == nil {
		err = os.Rename(partial, savedPath(j.dir, step))
	}
	if err != nil {
		_ = os.Remove(partial)
	}
	return err
}

// giveBack replaces the journal's link to a file, if it has one, with a copy.
func (j *Journal) giveBack(id nofollow.ID) error {
	step, ok := j.borrowed[id]
	if !ok {
		return nil
	}
	file, err := Version{Saved: savedPath(j.dir, step)}.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := j.store(step, file); err != nil {
		return err
	}
	delete(j.borrowed, id)
	return nil
}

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
