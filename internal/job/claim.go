package job

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// stampLayout sorts by time, and suits every file system.
const stampLayout = "2006-01-02_15-04-05"

// markedName is NAME.STAMP.MARK.EXT, or NAME.STAMP.EXT with no mark.
func markedName(name string, at time.Time, mark Outcome) string {
	ext := filepath.Ext(name)
	return strings.TrimSuffix(strings.TrimSuffix(name, ext)+"."+at.Format(stampLayout)+"."+string(mark), ".") + ext
}

// splitName undoes markedName. A name with no mark is returned as it is.
func splitName(marked string) (name string, mark Outcome, ok bool) {
	parts := strings.Split(marked, ".")
	for i := len(parts) - 2; i >= max(1, len(parts)-3); i-- {
		if _, err := time.Parse(stampLayout, parts[i]); err == nil && Outcome(parts[i+1]).known() {
			mark = Outcome(parts[i+1])
			return strings.Join(slices.Delete(parts, i, i+2), "."), mark, true
		}
	}
	return marked, "", false
}

// withMark returns a claimed file's path with another mark.
func withMark(path string, mark Outcome) string {
	at := strings.LastIndex(path, "."+string(Running))
	return path[:at+1] + string(mark) + path[at+1+len(Running):]
}

// freeName returns a marked path for the file at path, at the first second from
// at on that no earlier file of its kind has.
func freeName(path string, at time.Time, mark Outcome) (string, error) {
	dir := filepath.Dir(path)
	name, _, _ := splitName(filepath.Base(path))
	entries, err := os.ReadDir(dir)
	for ; err == nil; at = at.Add(time.Second) {
		stem := strings.TrimSuffix(markedName(name, at, ""), filepath.Ext(name))
		if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), stem) }) {
			return filepath.Join(dir, markedName(name, at, mark)), nil
		}
	}
	return "", err
}

// nameFile chooses the name that the job's file is to have while it runs.
func (r *Record) nameFile(in *Instructions) (err error) {
	if r.File, err = freeName(in.Path, r.Started, Running); err == nil {
		r.Folder, err = filepath.EvalSymlinks(filepath.Dir(r.File))
	}
	return err
}

// claim renames the instructions to path. Of any number of takers, one succeeds.
func (in *Instructions) claim(path string) error {
	if err := os.Rename(in.Path, path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s was taken by another job just now", in.Path)
	} else if err != nil {
		return fmt.Errorf("cannot claim the instructions: %w; a job renames its file, so its folder must be writable", err)
	}
	// What was judged, and perhaps trusted, is the content that was read.
	if content, err := readContent(path); err != nil || !bytes.Equal(content, in.content) {
		if err := os.Link(path, in.Path); err != nil {
			return fmt.Errorf("%s changed as it was being taken, and is now %s; rename it back, and start the job again", in.Path, path)
		}
		return errors.Join(fmt.Errorf("%s changed as it was being taken; start the job again", in.Path), os.Remove(path))
	}
	syncPath(filepath.Dir(path))
	return nil
}

// syncPath makes a change last through a power cut, where the file system can.
func syncPath(path string) {
	if f, err := os.Open(path); err == nil {
		_ = f.Sync()
		_ = f.Close()
	}
}

// setAside renames an earlier report, in any letter case, after the time that it was written.
func setAside(report string) (moved []string, err error) {
	entries, err := os.ReadDir(filepath.Dir(report))
	for _, entry := range entries {
		info, statErr := entry.Info()
		if statErr != nil || !strings.EqualFold(entry.Name(), filepath.Base(report)) {
			continue
		}
		old := filepath.Join(filepath.Dir(report), entry.Name())
		path, err := freeName(old, info.ModTime(), "")
		if err == nil {
			err = os.Rename(old, path)
		}
		if err != nil {
			return moved, fmt.Errorf("cannot set the earlier report aside: %w", err)
		}
		moved = append(moved, filepath.Base(path))
	}
	return moved, err
}

// create writes a new file, and neither replaces one nor follows a link.
func create(folder *nofollow.Folder, name string, content []byte) error {
	f, err := folder.Create(name, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}
