package share

import (
	"bytes"
	"io/fs"

	"github.com/jetable/jetable/internal/history/held"
)

// A worktree that the guest adds has the project's tracked files, held ones too,
// and the host's git would take those for deleted. But a copy of what the user's
// own checkout has at the same path is nothing new, so the host gets it at once.

// passTwin moves a new held file or folder to the host, if it is the same as its twin. It reports whether it did.
func (f *folder) passTwin(at *spot) (bool, error) {
	if f.rules == nil || at.dir == noDir || at.onHost || !at.isHeld || at.entry.Scratch {
		return false, nil
	}
	name, ok := f.rules.Twin(at.path)
	if !ok {
		return false, nil
	}
	b, ok := f.likeTwin(at, name)
	if !ok {
		return false, nil
	}
	var err error
	if b.kind == fs.ModeDir {
		err = f.journal.Create(at.path, func() error { return at.make(b) })
	} else {
		err = f.install(at, func(temp place) error { return temp.make(b) })
	}
	if err != nil {
		return false, err
	}
	f.projected[at.path] = struct{}{}
	return true, f.store.Commit(held.Edit{Path: at.path})
}

// likeTwin describes the guest's file at a spot, if the host has the same at name.
func (f *folder) likeTwin(at *spot, name string) (b blueprint, same bool) {
	twin, err := f.find(name)
	if err != nil {
		return b, false
	}
	defer twin.close()
	st, err := f.source(at).stat()
	if err != nil || !twin.onHost || twin.hostKind() != at.kind() || (st.Mode^twin.host.Mode)&0o100 != 0 {
		return b, false
	}
	if b = (blueprint{kind: at.kind(), perm: uint32(st.Mode) & 0o777}); b.kind == fs.ModeDir {
		return b, true
	}
	if st.Size != twin.host.Size {
		return b, false
	}
	guest, guestOK := readSmall(f.source(at))
	host, hostOK := readSmall(twin.place)
	b.content = bytes.NewReader(host)
	return b, guestOK && hostOK && bytes.Equal(guest, host)
}
