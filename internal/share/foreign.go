package share

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/confine"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// A foreign worktree is one that the host has and the guest cannot change. To
// git inside it looks deleted, and pruning its record would unregister it and
// leave its commits and staged files to `git gc`. So the guest sees the record
// as locked, and may change in it only what git's housekeeping does.

const lockName = "locked"

// isForeign reports whether a folder of a git directory is the record of a foreign worktree.
func (f *folder) isForeign(record string) bool {
	at, err := f.find(record + "/gitdir")
	if err != nil {
		return false
	}
	defer at.close()
	pointer, _ := readSmall(at.place)
	written := strings.TrimSpace(string(pointer))
	if !at.onHost || path.Base(written) != ".git" {
		return false
	}
	changeable := false
	_ = f.server.visit(absolute(f.guestPath(record), written), func(in *folder, at *spot) error {
		changeable = !in.ReadOnly && at.onHost
		return nil
	})
	if changeable {
		return false
	}
	// The guest may have written that path. All that it can learn is whether a worktree of the record's name is there.
	var back string
	confine.Outside(func() { back = readLine(absolute(filepath.Join(f.Host, record), written)) })
	named := path.Join(f.Host, path.Dir(record), path.Base(back))
	return strings.HasPrefix(back, "gitdir: ") && path.Base(path.Dir(back)) == "worktrees" && samePath(named, filepath.Join(f.Host, record))
}

// foreignPart returns the rest of a path after the record of a foreign worktree, if it is in one or is one.
func (f *folder) foreignPart(name string) (string, bool) {
	if f.rules == nil {
		return "", false
	}
	for _, record := range f.rules.WorktreeRecords(name) {
		if f.isForeign(record) {
			return strings.TrimPrefix(name[len(record):], "/"), true
		}
	}
	return "", false
}

// lockAt returns the lock that the guest sees at a path where the host has nothing, or nil.
func (f *folder) lockAt(name string) *standIn {
	if path.Base(name) != lockName || f.ReadOnly || f.hides(name) {
		return nil
	}
	if part, _ := f.foreignPart(name); part != lockName {
		return nil
	}
	all := &f.server.standIns
	if all.lock == nil {
		all.lock = &standIn{}
	}
	if all.lock.file == "" && all.store(all.lock, []byte("it is outside the sandbox\n"), 0o444) != nil {
		return nil
	}
	return all.lock
}

// checkForeign refuses a change that would harm a foreign worktree.
func (f *folder) checkForeign(op fsproto.Op, at *spot) error {
	if part, foreign := f.foreignPart(at.path); foreign && !isHousekeeping(part) {
		// A log may grow, and an empty folder be tidied away.
		grows := strings.HasPrefix(part, "logs/") && (op == fsproto.OpWrite || op == fsproto.OpCreate)
		if tidies := op == fsproto.OpRemove && part != "" && at.kind() == fs.ModeDir; !grows && !tidies {
			return unix.EPERM
		}
	}
	return nil
}

// checkForeignTarget is checkForeign for the new name that a rename or a link gives a file.
func (f *folder) checkForeignTarget(at, to *spot) error {
	switch part, foreign := f.foreignPart(to.path); {
	case !foreign, isHousekeeping(part), strings.HasPrefix(part, "logs/"):
		return nil
	case part == "HEAD" && at.host.Nlink == 1 && namesBranch(f.source(at)) && namesBranch(f.source(to)):
		return nil // its branch has been renamed
	}
	return unix.EPERM
}

// isHousekeeping reports whether git makes and deletes a path of a record when it expires the logs of all worktrees.
func isHousekeeping(part string) bool {
	return strings.HasSuffix(part, ".lock") || strings.HasPrefix(part, "reftable/")
}

func namesBranch(head place) bool {
	text, _ := readSmall(head)
	return strings.HasPrefix(string(text), "ref: refs/heads/")
}
