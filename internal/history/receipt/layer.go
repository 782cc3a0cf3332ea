package receipt

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

// A Layer is what has to lie over a folder for it to be as a sandbox saw it.
type Layer struct {
	// Files has each folder before what is in it.
	Files []held.Laid
	// Lost are the paths that stay as they are now, since their content was never stored.
	Lost []string
}

// Layer is Sights for a new sandbox, which has these rules. Nothing that they hide comes back from the record.
func (r *Receipt) Layer(folder string, at Point, lower string, alone bool, rules *pathrule.Set) (l Layer, err error) {
	sights, err := r.Sights(folder, at, lower, alone)
	if err != nil {
		return l, err
	}
	namer := r.Namer()
	var unmade, stay []string // repositories that are to go, and files that are the only copy of a lost one
	for name, s := range sights {
		if path.Base(name) == "HEAD" && !s.Version.Exists {
			unmade = append(unmade, path.Dir(name)+"/objects")
		}
	}
	maps.DeleteFunc(sights, func(name string, s *Sight) bool {
		if s.Version.IsFile() {
			rules.ExpectFile(name)
		}
		switch {
		case rules.GuestTop(name) != "", rules.HidesOnTheWay(name) && !s.Invented:
		case s.Version.Mode&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0:
		case !s.Version.Exists && isObject(name) && !slices.ContainsFunc(unmade, func(dir string) bool { return hostpath.Within(dir, name) }):
			// The user's refs may rest on it.
		case s.Given() && !s.Holds && (s.Version.Same(s.Now) || s.Version.Matches(s.Now)):
		case s.Version.Unread():
			l.Lost, stay = append(l.Lost, namer(folder, name)), append(stay, s.MovedTo)
		default:
			return false
		}
		return true
	})
	for _, name := range stay {
		for ; sights[name] != nil && !sights[name].Version.Exists; name = path.Dir(name) {
			delete(sights, name)
		}
	}
	leaveIndexes(sights)
	root, _ := nofollow.OpenResolved(lower)
	if root != nil {
		defer root.Close()
	}
	for _, name := range slices.Sorted(maps.Keys(sights)) {
		if sights[name].Version.Exists && !addFolders(sights, root, path.Dir(name)) {
			delete(sights, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sights)) {
		l.Files = append(l.Files, sights[name].Laid)
	}
	slices.Sort(l.Lost)
	return l, nil
}

func isIndex(name string) bool { return path.Base(name) == "index" && !Mergeable(name) }

func isObject(name string) bool {
	return !Mergeable(name) && strings.Contains(name+"/", "/objects/")
}

// leaveIndexes keeps the index of a repository whose refs stay as they are. An older one would undo the user's commits.
func leaveIndexes(sights map[string]*Sight) {
	for name, s := range sights {
		if !isIndex(name) || !s.Given() {
			continue
		}
		alone := true
		for other := range sights {
			alone = alone && (other == name || isObject(other) || !strings.HasPrefix(other, path.Dir(name)+"/"))
		}
		if alone {
			delete(sights, name)
		}
	}
}

// addFolders adds those down to dir that the user has since removed. It reports false if the record has something else there.
func addFolders(sights map[string]*Sight, root *nofollow.Folder, dir string) bool {
	if dir == "." || root == nil {
		return true
	} else if s := sights[dir]; s != nil {
		return s.Version.IsDir() && addFolders(sights, root, path.Dir(dir))
	} else if !addFolders(sights, root, path.Dir(dir)) {
		return false
	}
	if info, _ := root.Lstat(dir); !info.IsDir() {
		v := journal.Version{Info: nofollow.Info{Exists: true, Mode: fs.ModeDir | 0o755, ModTime: time.Now()}}
		sights[dir] = &Sight{Laid: held.Laid{Path: dir, Version: v, Holding: journal.Holding{Base: v}}}
	}
	return true
}

// SayLost tells the user of a Layer's Lost.
func SayLost(paths []string) string {
	return "shown as they are now, since the record never stored their content: " + Some(paths)
}
