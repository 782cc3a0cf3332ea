package envd

import (
	"cmp"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/wire"
)

type entry struct {
	Name          string            `json:"name"`
	Type          string            `json:"type"`
	Path          string            `json:"path"`
	Size          int64             `json:"size,string"`
	Mode          uint32            `json:"mode"`
	Permissions   string            `json:"permissions"`
	Owner         string            `json:"owner"`
	Group         string            `json:"group"`
	ModifiedTime  time.Time         `json:"modifiedTime"`
	SymlinkTarget string            `json:"symlinkTarget,omitempty"`
	IsSymlink     bool              `json:"isSymlink,omitempty"`
	Metadata      map[string]string `json:"metadata,omitempty"`
}

// entryOf gives a link the type and the mode of what it leads to, if anything.
func entryOf(e wire.Entry) *entry {
	mode, kind := fs.FileMode(*cmp.Or(e.TargetMode, &e.Mode)), "FILE_TYPE_FILE"
	if mode.IsDir() {
		kind = "FILE_TYPE_DIRECTORY"
	} else if mode&fs.ModeSymlink != 0 {
		kind = "FILE_TYPE_SYMLINK"
	}
	return &entry{
		Name: path.Base(e.Path), Type: kind, Path: e.Path, Size: e.Size, Mode: uint32(mode.Perm()), Permissions: fs.FileMode(e.Mode).String(),
		Owner: e.Owner, Group: e.Group, ModifiedTime: time.Unix(min(max(e.Modified.Unix(), -1<<35), 1<<37), int64(e.Modified.Nanosecond())).UTC(),
		SymlinkTarget: e.Target, IsSymlink: fs.FileMode(e.Mode)&fs.ModeSymlink != 0, Metadata: e.Metadata,
	}
}

// A fileRequest is each request of the file system's service.
type fileRequest struct {
	Path, Source, Destination string
	Depth                     uint32
	Recursive, IncludeEntry   bool
	WatcherID                 string
}

func (r fileRequest) op(c *call, verb wire.FileVerb) wire.FileOp {
	return wire.FileOp{
		Verb: verb, User: c.user, Path: cmp.Or(r.Path, r.Source), To: r.Destination, Depth: int(r.Depth),
		Recursive: r.Recursive, Entries: r.IncludeEntry, Watcher: r.WatcherID,
	}
}

type fileReply struct {
	Entry     *entry   `json:"entry,omitempty"`
	Entries   []*entry `json:"entries,omitempty"`
	WatcherID string   `json:"watcherId,omitempty"`
	Events    []*event `json:"events,omitempty"`

	Start      *empty `json:"start,omitempty"`
	Filesystem *event `json:"filesystem,omitempty"`
	KeepAlive  *empty `json:"keepalive,omitempty"`
}

func (c *call) entry(r fileRequest, verb wire.FileVerb) (fileReply, error) {
	e, err := c.guest.Entry(c.ctx, r.op(c, verb))
	return fileReply{Entry: entryOf(e)}, err
}

func (c *call) entries(r fileRequest, verb wire.FileVerb) (reply fileReply, _ error) {
	found, err := c.guest.Entries(c.ctx, r.op(c, verb))
	for _, e := range found {
		reply.Entries = append(reply.Entries, entryOf(e))
	}
	return reply, err
}

func stat(c *call, r fileRequest) (fileReply, error)    { return c.entry(r, wire.FileStat) }
func makeDir(c *call, r fileRequest) (fileReply, error) { return c.entry(r, wire.FileMakeDir) }
func listDir(c *call, r fileRequest) (fileReply, error) { return c.entries(r, wire.FileList) }

// Elsewhere an empty path is the user's home, which is not to be moved or removed by mistake.
func noPath() error { return service.Invalid.Errorf("the request has no path") }

func move(c *call, r fileRequest) (fileReply, error) {
	if r.Source == "" || r.Destination == "" {
		return fileReply{}, noPath()
	}
	return c.entry(r, wire.FileMove)
}

func remove(c *call, r fileRequest) (fileReply, error) {
	if r.Path == "" {
		return fileReply{}, noPath()
	}
	return c.entries(r, wire.FileRemove)
}

type event struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Entry *entry `json:"entry,omitempty"`
}

func eventOf(change wire.Change) *event {
	e := &event{Name: change.Name, Type: "EVENT_TYPE_UNSPECIFIED"}
	switch change.Kind {
	case wire.Created, wire.Written, wire.Removed, wire.Renamed, wire.ModeChanged:
		e.Type = "EVENT_TYPE_" + strings.ToUpper(string(change.Kind))
	}
	if change.Entry != nil {
		e.Entry = entryOf(*change.Entry)
	}
	return e
}

func watchDir(c *call, r fileRequest) error {
	a, err := c.guest.Ask(c.ctx, wire.Request{FileOp: new(r.op(c, wire.FileWatch))})
	if err != nil {
		return err
	}
	defer a.Close()
	if err := send(c, fileReply{Start: &empty{}}); err != nil {
		return err
	}
	defer keepAlive(c, fileReply{KeepAlive: &empty{}})()
	for {
		part, err := a.Next()
		if err != nil || part.Change == nil {
			return inside.Unexpected(err)
		}
		if err := send(c, fileReply{Filesystem: eventOf(*part.Change)}); err != nil {
			return err
		}
	}
}

func createWatcher(c *call, r fileRequest) (fileReply, error) {
	name, err := c.guest.Collect(c.ctx, r.op(c, wire.FileCollect))
	return fileReply{WatcherID: name}, err
}

func getWatcherEvents(c *call, r fileRequest) (reply fileReply, _ error) {
	changes, err := c.guest.Poll(c.ctx, r.WatcherID)
	for _, change := range changes {
		reply.Events = append(reply.Events, eventOf(change))
	}
	return reply, err
}

func removeWatcher(c *call, r fileRequest) (fileReply, error) { return c.entries(r, wire.FileUnwatch) }
