// Package share serves the host's folders to the guest.
//
// The guest is hostile: it may send any request, in any order, and its kernel's
// checks count for nothing. So every request is resolved anew from the shared
// folder's descriptor, one checked name at a time or by a shortcut to where that
// led before, and no symlink is followed.
// The path's rule then decides whether a change goes to the host (through the
// journal), to the store of held writes, or nowhere. Nothing that the guest wrote
// is ever run. Between requests the only descriptors kept are those of the shared
// folders and of a bounded number of deleted files.
//
// Server.mu guards all state, and orders replies and change notices on the
// stream. Server.connMu guards only the connection, and is never held while
// waiting for anything else.
package share

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/share/lasting"
)

// A Folder is one shared folder.
type Folder struct {
	Host  string `json:"host"`  // its absolute path on the host
	Guest string `json:"guest"` // where the guest mounts it

	ReadOnly bool `json:"read_only,omitempty"`
	Review   bool `json:"review,omitempty"` // hold every write
	// Frozen, unless empty, is where Freeze has put the files that stand for the host's. Every write is then held, or refused.
	Frozen string `json:"frozen,omitempty"`

	// Globs that add to the default rules.
	Hide      []string `json:"hide,omitempty"`
	Show      []string `json:"show,omitempty"`
	Hold      []string `json:"hold,omitempty"`
	GuestOnly []string `json:"guest_only,omitempty"`
	// Dependencies makes guest-only the folders of dependencies that git leaves out.
	Dependencies bool `json:"dependencies,omitempty"`

	// GitDir says that the folder is itself a repository's git directory.
	GitDir bool `json:"git_dir,omitempty"`
	// Plain is for jetable's own state: no rules but ReadOnly, and no events. Only a rewind takes it back.
	Plain bool `json:"plain,omitempty"`
	// Uncached has the guest ask each time, for the folder of a login. Nothing takes it back.
	Uncached bool `json:"uncached,omitempty"`
}

// Config describes the share of one sandbox.
type Config struct {
	// Folders begins with the project, whose paths are reported relative to it.
	Folders []Folder
	// Receipt is where the journals and held writes go. It may be nil if there are no folders.
	Receipt *receipt.Receipt
	// UID and GID own every file, as the guest sees it.
	UID, GID int
	// Events, unless nil, is told what the guest read and what was hidden from it.
	Events event.Sink
	// Private are folders of the host that the guest never sees through a folder
	// above them, whatever the rules say.
	Private []string
	// Keep says that the sandbox may start again, so its guest-only files outlive Close.
	Keep bool
	// Lasting, unless nil, has the guest-only files that the project's earlier sandboxes left.
	Lasting *lasting.Tree
	// MaxWatches limits the folders that the host's kernel watches, by default to
	// most of what it allows. The rest are polled, as are those that it refuses.
	MaxWatches int
}

// A Server serves folders to one guest.
type Server struct {
	cfg     Config
	content *content.Store

	connMu sync.Mutex
	conn   io.ReadWriteCloser
	closed bool

	mu        sync.Mutex
	standIns  standIns
	folders   []*folder
	marks     map[fileID]mark
	originals map[uint64]original
	orphans   orphans
	watcher   *watcher
	out       outbox
	spared    bool   // the guest-only files outlive Close
	token     uint64 // what the guest must show to resume after a pause
	data      []byte // room for the data of a reply
}

// New opens the folders. It reads nothing in them.
func New(cfg Config) (*Server, error) {
	if cfg.Events == nil {
		cfg.Events = event.Discard
	}
	s := &Server{cfg: cfg}
	if cfg.Receipt != nil {
		s.orphans.dir, s.content = cfg.Receipt.Dir, cfg.Receipt.Content()
		s.standIns = standIns{dir: filepath.Join(cfg.Receipt.Dir, "stand-ins"), checkouts: map[string]*checkout{}}
		_ = os.RemoveAll(s.standIns.dir) // a killed sandbox's
		if err := os.MkdirAll(s.content.Dir(), 0o700); err != nil {
			return nil, fmt.Errorf("cannot share folders: %w", err)
		}
	} else if len(cfg.Folders) > 0 {
		return nil, errors.New("cannot share folders: there is no receipt for their journal")
	}
	s.watcher = newWatcher(s)
	for i, spec := range cfg.Folders {
		f, err := openFolder(s, uint16(i), spec)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("cannot share %s: %w", spec.Host, err), s.Close())
		}
		s.folders = append(s.folders, f)
	}
	if err := s.markFolders(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close ends Serve, waits for the request in progress, and closes the journals.
func (s *Server) Close() error { return s.close(false) }

func (s *Server) close(leave bool) error {
	s.connMu.Lock()
	conn, again := s.conn, s.closed
	s.closed = true
	s.connMu.Unlock()
	if again {
		return nil
	}
	if conn != nil {
		_ = conn.Close()
	}
	s.watcher.stop()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.out = outbox{}
	s.orphans.releaseAll()
	var err error
	if leave && s.cfg.Lasting != nil {
		err = s.leave()
	}
	for _, f := range s.folders {
		err = errors.Join(err, f.close())
	}
	if s.folders = nil; s.content != nil {
		_ = s.content.Close() // Each journal has synced what it needs.
		err = errors.Join(err, os.RemoveAll(s.standIns.dir))
	}
	return err
}
