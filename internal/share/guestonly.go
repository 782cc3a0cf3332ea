package share

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/share/lasting"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// At a guest-only path the guest sees what the project's earlier sandboxes left, as stand-ins,
// and over those its own writes, which are the store's scratch entries. The host's file is never looked at.

// guestTop returns the outermost guest-only path at or above a path, or "".
func (f *folder) guestTop(path string) string {
	if path == fsproto.TraitsFile {
		return path
	} else if f.rules == nil {
		return ""
	}
	return f.rules.GuestTop(path)
}

// keepsInGuest reports whether the path has nothing to do with the host's file.
func (f *folder) keepsInGuest(path string) bool { return f.guestTop(path) != "" }

// expect comes before something of a kind is put at a spot, which may decide the spot's rule.
func (f *folder) expect(at *spot, kind fs.FileMode) error {
	if kind.IsRegular() && !at.exists() && !at.isHeld && f.rules != nil && f.rules.ExpectFile(at.path) {
		return f.look(at)
	}
	return nil
}

// onGuestDisk reports whether the guest is to mount its disk on guest-only folders.
func (f *folder) onGuestDisk() bool {
	tree := f.server.cfg.Lasting
	return tree == nil || tree.Store == ""
}

// lasted returns what earlier sandboxes left at a guest-only path, or nil.
func (f *folder) lasted(path string) *standIn {
	tree := f.server.cfg.Lasting
	if tree.Empty() || tree.Setup && path != fsproto.TraitsFile {
		return nil
	}
	file := tree.File(f.guestPath(path))
	if file == "" {
		return nil
	}
	st, err := ownPlace(file).stat()
	if err != nil {
		return nil
	}
	return &standIn{kind: fileMode(&st).Type(), file: file, lasted: true}
}

func (f *folder) lastedNames(dir string) []string {
	if tree := f.server.cfg.Lasting; !tree.Empty() {
		return tree.Names(f.guestPath(dir))
	}
	return nil
}

// noteChange comes with each change to the store.
func (f *folder) noteChange(path string) {
	if top := f.guestTop(path); top != "" {
		if f.reportOwn(top); !f.onGuestDisk() {
			f.server.cfg.Lasting.Change(f.guestPath(top))
		}
	}
}

// reportOwn tells of a folder that is guest-only by default, since the user did not ask for that.
func (f *folder) reportOwn(path string) {
	if f.rules == nil || !f.rules.IsDependencies(path) {
		return
	}
	if name, ok := f.news("o", path); ok {
		f.server.cfg.Events.Record(event.Event{Hidden: &event.Hidden{Path: name, Dependencies: true}})
	}
}

// Spare has Close leave the guest-only files, since the sandbox goes on with another Server.
func (s *Server) Spare() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spared = true
}

// CloseAndLeave is Close, and leaves the guest-only folders that have changed to the project's next sandbox.
func (s *Server) CloseAndLeave() error { return s.close(true) }

func (s *Server) leave() error {
	err := s.cfg.Lasting.Leave(func(top string, into *lasting.Draft) error {
		f, path := s.locate(top)
		at, err := f.find(path)
		if missing(err) {
			return nil
		} else if err != nil {
			return err
		}
		defer at.close()
		return f.draft(at, into)
	})
	if err != nil {
		return fmt.Errorf("cannot keep the guest-only folders for the next sandbox: %w", err)
	}
	return nil
}

func (f *folder) draft(at *spot, into *lasting.Draft) (err error) {
	switch name := f.guestPath(at.path); {
	case !at.exists() || isChannel(at.kind()) || !f.keepsInGuest(at.path):
		return nil
	case !at.isHeld:
		into.Keep(name)
	default:
		err = into.Add(name, func(file string) error {
			// A kept sandbox may write to its own again.
			if at.kind().IsRegular() && !f.server.cfg.Keep && f.source(at).linkTo(ownPlace(file)) == nil {
				return nil
			}
			return f.source(at).copyTo(ownPlace(file), wholeFile)
		})
	}
	if err != nil || at.kind() != fs.ModeDir {
		return err
	}
	_, listErr := f.each(at, func(child *spot) error { return f.draft(child, into) })
	return errors.Join(err, listErr)
}
