package receipt

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/journal"
)

// Redone ends the name of an undo's folder once it has been taken back.
const Redone = ".redone"

// Leads returns the files, beside its journals, that it takes to find the receipt after a power cut.
func (r *Receipt) Leads() []string {
	latest := latestPath(filepath.Dir(r.Dir), resolved(r.Project))
	return []string{filepath.Join(r.Dir, headerFile), filepath.Join(r.Dir, eventsFile), latest, filepath.Dir(latest)}
}

// AppliedDir is where `jetable apply` keeps its journals.
func (r *Receipt) AppliedDir() string { return filepath.Join(r.Dir, "applied") }

// RedoDir is where the journals go that take back the undo in dir.
func RedoDir(undo string) string { return filepath.Join(undo, "redo") }

// Undos returns the folders of all undos and rewinds, oldest first, and the folder for the next.
func (r *Receipt) Undos() (all []string, next string, err error) {
	for n := 1; ; n++ {
		next = filepath.Join(r.Dir, "undone", strconv.Itoa(n))
		if _, err := os.Stat(next); err == nil {
			all = append(all, next)
		} else if _, err := os.Stat(next + Redone); err == nil {
			all = append(all, next+Redone)
		} else if errors.Is(err, fs.ErrNotExist) {
			return all, next, nil
		} else {
			return nil, "", err
		}
	}
}

// Sources returns the journals of each shared folder, with the sandbox's own first.
func (r *Receipt) Sources() (map[string][]journal.Source, error) {
	undos, _, err := r.Undos()
	parents := []journal.Source{{Dir: r.Dir, Author: journal.Sandbox}, {Dir: r.AppliedDir(), Author: journal.Apply}}
	for _, dir := range undos {
		parents = append(parents, journal.Source{Dir: dir, Author: journal.Undo}, journal.Source{Dir: RedoDir(dir), Author: journal.Undo})
	}
	sources := map[string][]journal.Source{}
	for _, parent := range parents {
		found, findErr := journal.Find(parent.Dir)
		err = errors.Join(err, findErr)
		for folder, dir := range found {
			sources[folder] = append(sources[folder], journal.Source{Dir: dir, Author: parent.Author})
		}
	}
	return sources, err
}

// Record returns what the journals say of one shared folder.
func (r *Receipt) Record(store *content.Store, folder string) (*journal.Record, error) {
	sources, err := r.Sources()
	if err != nil {
		return nil, err
	}
	return journal.Read(store, sources[r.Resolve(folder)]...)
}

// Records returns the same of each, in the order of their paths. The agent's conversation is left out unless it is asked for.
func (r *Receipt) Records(store *content.Store, conversation bool) (records []*journal.Record, err error) {
	sources, err := r.Sources()
	if err != nil {
		return nil, err
	}
	for _, folder := range slices.Sorted(maps.Keys(sources)) {
		if h, err := journal.ReadHeader(sources[folder][0].Dir); err == nil && h.Conversation && !conversation {
			continue
		}
		record, err := journal.Read(store, sources[folder]...)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

// Resolve returns the path, without symlinks, that a shared folder had when
// the sandbox ran. A symlink that has appeared since may be the guest's.
func (r *Receipt) Resolve(folder string) string {
	if h, err := journal.ReadHeader(journal.Dir(r.Dir, folder)); err == nil {
		return string(h.Folder)
	}
	if folder == r.Project {
		return resolved(folder)
	}
	return folder
}

// Namer returns a function that names a path of a shared folder as a receipt does.
func (r *Receipt) Namer() func(folder, name string) string {
	project := r.Resolve(r.Project)
	return func(folder, name string) string {
		if folder == project || folder == r.Project {
			return text(name)
		}
		return text(path.Join(folder, name))
	}
}

// Conversation returns the agent's folder of that name, or a numbered one, that the sandbox had. It is "" if there was none.
func (r *Receipt) Conversation(name string) string {
	journals, _ := journal.Find(r.Dir)
	for folder, dir := range journals {
		if h, err := journal.ReadHeader(dir); err == nil && h.Conversation && strings.HasPrefix(filepath.Base(folder), name) {
			return folder
		}
	}
	return ""
}

// Counterpart returns the sandbox's own name for a folder that another has at host, and shows at guest. On a server each has its own copy.
func (r *Receipt) Counterpart(host, guest string) string {
	journals, _ := journal.Find(r.Dir)
	for folder := range journals {
		if journals[host] == "" && host != guest && strings.HasSuffix(folder, guest) {
			return folder
		}
	}
	return host
}
