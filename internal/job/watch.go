package job

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A Watcher takes each file of instructions that appears in a folder or its
// direct subfolders. It looks rather than listens, so that it also works on
// network and synchronised folders.
type Watcher struct {
	Dir      string
	Parallel int
	// Settle is how long a file must stay unchanged, and Retry how long a refused one waits.
	Settle, Retry time.Duration
	// Run runs the job in file, whose folder is its project. It returns an error
	// if it could not take the file, and must return when ctx ends.
	Run func(ctx context.Context, file string) error
	// Say reports a refusal, once.
	Say func(text string)
}

// A sighting is what is known of one folder's instructions.
type sighting struct {
	info    fs.FileInfo
	due     time.Time
	refusal string
}

type result struct {
	dir string
	err error
}

// Watch returns when ctx has ended, and the jobs with it.
func (w Watcher) Watch(ctx context.Context) {
	seen, running, results := map[string]*sighting{}, map[string]bool{}, make(chan result)
	for ctx.Err() == nil {
		present := map[string]bool{}
		for _, dir := range w.folders() {
			present[dir] = true
			if seen[dir] == nil {
				seen[dir] = &sighting{}
			}
			if file := w.look(dir, seen[dir]); file != "" && !running[dir] && len(running) < w.Parallel {
				running[dir] = true
				go func() { results <- result{dir, w.Run(ctx, file)} }()
			}
		}
		maps.DeleteFunc(seen, func(dir string, _ *sighting) bool { return !present[dir] && !running[dir] })
		select {
		case r := <-results:
			delete(running, r.dir)
			if r.err != nil {
				w.refuse(seen[r.dir], r.err)
			}
		case <-time.After(min(w.Settle/2, time.Second)):
		case <-ctx.Done():
		}
	}
	for range running {
		<-results
	}
}

// folders leaves out links and node_modules, through which an agent could offer
// a file that is not held, and hidden folders.
func (w Watcher) folders() []string {
	folders := []string{w.Dir}
	entries, _ := os.ReadDir(w.Dir)
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && name[0] != '.' && !strings.EqualFold(name, "node_modules") {
			folders = append(folders, filepath.Join(w.Dir, name))
		}
	}
	return folders
}

// look returns the folder's instructions, if they are complete.
func (w Watcher) look(dir string, s *sighting) string {
	file, err := Find(dir)
	var info fs.FileInfo
	if err == nil {
		info, err = os.Lstat(file)
	}
	switch {
	case errors.Is(err, ErrNoFile), errors.Is(err, fs.ErrNotExist):
		*s = sighting{}
	case err != nil:
		w.refuse(s, err)
	case s.info == nil || !os.SameFile(info, s.info) || info.Size() != s.info.Size() || !info.ModTime().Equal(s.info.ModTime()):
		*s = sighting{info: info, due: time.Now().Add(w.Settle)}
	case time.Now().After(s.due) && !beingWritten(file):
		return file
	}
	return ""
}

// refuse leaves a file for later: trust or a key may come without its changing.
func (w Watcher) refuse(s *sighting, err error) {
	if s.due = time.Now().Add(w.Retry); s.refusal != err.Error() {
		s.refusal = err.Error()
		w.Say(s.refusal)
	}
}
