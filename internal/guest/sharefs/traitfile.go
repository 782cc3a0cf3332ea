//go:build linux

package sharefs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// A folder's traits are stored in a guest-only file that programs do not see, and that the host never reads. So they
// last, and are snapshotted, forked and kept apart, like any other. It is a stored format: add fields, never change one.

type storedTraits struct {
	Path   []byte `json:"path"`
	Traits traits `json:"traits"`
}

func (t *traitTable) encode() []byte {
	all := []storedTraits{}
	for dir, names := range t.byDir {
		for name, traits := range names {
			all = append(all, storedTraits{[]byte(fsproto.Join(dir, name)), traits})
		}
	}
	data, _ := json.Marshal(all) // cannot fail on these types
	return data
}

// decode ignores what follows the list, which is the end of a longer one that a crash left.
func (t *traitTable) decode(data []byte) {
	var all []storedTraits
	_ = json.NewDecoder(bytes.NewReader(data)).Decode(&all) // a damaged one leaves every file the user's
	for _, stored := range all {
		stored.Traits.Bits &= specialBits
		t.set(string(stored.Path), stored.Traits)
	}
	t.dirty = false
}

// isTraitsFile reports whether a name is that file's.
func (n *node) isTraitsFile(name string) bool {
	return name == fsproto.TraitsFile && n == n.folder.root
}

// loadTraits follows the first listing of a folder's root.
func (s *server) loadTraits(f *folder) {
	if f.traits.loaded {
		return
	}
	if f.traits.loaded = true; !f.traits.stored {
		return
	}
	var data []byte
	for more := true; more; {
		reply, status := s.send(f, &fsproto.Request{Op: fsproto.OpRead, Path: fsproto.TraitsFile, Offset: int64(len(data)), Size: fsproto.MaxData})
		if more = status.Ok() && len(reply.Data) == fsproto.MaxData; status.Ok() {
			data = append(data, reply.Data...)
		}
	}
	f.traits.decode(data)
	f.root.pruneTraits()
}

func (s *server) hasUnsavedTraits() bool {
	return slices.ContainsFunc(s.folders, func(f *folder) bool { return f.traits.dirty })
}

// saveTraits comes at each pause in the guest's requests, and whenever something waits for the host to have all.
func (s *server) saveTraits() {
	for _, f := range s.folders {
		if !f.traits.dirty {
			continue
		}
		f.traits.dirty = false
		if status := s.writeTraits(f); !status.Ok() && status != fuse.EROFS {
			s.fail(fmt.Errorf("the owners of files were not stored: %w", syscall.Errno(status)))
		}
	}
}

func (s *server) writeTraits(f *folder) fuse.Status {
	data, size := f.traits.encode(), int64(0)
	_, _ = s.send(f, &fsproto.Request{Op: fsproto.OpCreate, Path: fsproto.TraitsFile, Mode: fsproto.TypeFile | 0o600}) // unless it is there
	for part := range slices.Chunk(data, fsproto.MaxData) {
		if _, status := s.send(f, &fsproto.Request{Op: fsproto.OpWrite, Path: fsproto.TraitsFile, Offset: size, Data: part}); !status.Ok() {
			return status
		}
		size += int64(len(part))
	}
	_, status := s.send(f, &fsproto.Request{Op: fsproto.OpSetAttr, Path: fsproto.TraitsFile, Flags: fsproto.FlagSize, Size: size})
	return status
}
