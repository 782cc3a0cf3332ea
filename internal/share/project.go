package share

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/history/held"
)

// A git config is held, since it can name commands, but a repository does not
// work without one. So the host gets, at once, the part that the rules call safe.

// maxProjected bounds what is read to be projected. A larger file is only held.
const maxProjected = 1 << 20

// project brings the host's file at a held spot in line with the safe part of the guest's.
func (f *folder) project(at *spot) error {
	if passed, err := f.passTwin(at); passed || err != nil {
		return err
	}
	if f.rules == nil || at.dir == noDir || at.entry.Scratch || !f.rules.Projects(at.path) || f.hides(at.path) {
		return nil
	}
	guest, ok := readSmall(f.source(at))
	if !ok {
		return nil
	}
	version, err := f.source(at).stat()
	if err != nil {
		return err
	}
	var host []byte
	perm := uint32(version.Mode) & 0o666
	if at.onHost {
		if host, ok = readSmall(at.place); !ok {
			return nil
		}
		perm = uint32(at.host.Mode) & 0o777
	}
	out, whole := f.rules.Project(at.path, host, guest)
	untouched := at.entry.Base.Matches(at.base())
	if out != nil && (!at.onHost || !bytes.Equal(out, host)) {
		if err := f.install(at, func(temp place) error {
			return temp.make(blueprint{perm: perm, content: bytes.NewReader(out)})
		}); err != nil {
			return err
		}
		if !at.onHost {
			f.projected[at.path] = struct{}{}
		}
		if err := f.look(at); err != nil {
			return err
		}
		host = out
	}
	switch whole = whole && at.onHost && at.host.Mode == version.Mode; {
	case whole && bytes.Equal(host, guest):
		return f.store.Commit(held.Edit{Path: at.path})
	case whole:
		return f.store.MarkApplied(at.path, at.base())
	case untouched:
		// The projection is no edit of the user's, and must not look like a conflict.
		entry := at.entry
		entry.Base = at.base()
		return f.store.Commit(held.Edit{Path: at.path}, held.Edit{Path: at.path, Entry: &entry})
	}
	return nil
}

func readSmall(p place) ([]byte, bool) {
	file, err := p.openFile(unix.O_RDONLY)
	if err != nil {
		return nil, false
	}
	data, err := io.ReadAll(io.LimitReader(file, maxProjected+1))
	return data, errors.Join(err, file.Close()) == nil && len(data) <= maxProjected
}
