package wire

import "time"

// A FileVerb is what is done to a file.
type FileVerb string

// The verbs, and what answers each.
const (
	FileStat    FileVerb = "stat"    // its entry
	FileList    FileVerb = "list"    // the entries below it
	FileMakeDir FileVerb = "mkdir"   // its entry
	FileMove    FileVerb = "move"    // its new entry
	FileRemove  FileVerb = "remove"  // nothing
	FileRead    FileVerb = "read"    // its entry, then Stdout frames
	FileWrite   FileVerb = "write"   // its entry, once Stdin frames have come, up to an empty one
	FileWatch   FileVerb = "watch"   // changes, as they come
	FileCollect FileVerb = "collect" // the name of a watcher that keeps the changes
	FilePoll    FileVerb = "poll"    // what Watcher has kept
	FileUnwatch FileVerb = "unwatch" // nothing
)

// FileOp acts on the guest's files with all the rights of the guest program. What it makes belongs to User.
type FileOp struct {
	Verb FileVerb `json:"verb"`
	User string   `json:"user"`
	// Path and To may be relative to User's home.
	Path string `json:"path,omitempty"`
	To   string `json:"to,omitempty"`

	Depth  int   `json:"depth,omitempty"`
	Offset int64 `json:"offset,omitempty"`
	// Mode, unless it is zero, and Metadata replace those of a file that is written.
	Mode     uint32            `json:"mode,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`

	Recursive bool `json:"recursive,omitempty"`
	// Entries asks for an entry with each change.
	Entries bool   `json:"entries,omitempty"`
	Watcher string `json:"watcher,omitempty"`
}

// An Entry describes a file.
type Entry struct {
	Path string `json:"path"`
	// Mode is an fs.FileMode. For a link that leads somewhere, TargetMode is that of Target.
	Mode       uint32            `json:"mode"`
	Target     string            `json:"target,omitempty"`
	TargetMode *uint32           `json:"target_mode,omitempty"`
	Size       int64             `json:"size"`
	Owner      string            `json:"owner"`
	Group      string            `json:"group"`
	Modified   time.Time         `json:"modified"`
	Metadata   map[string]string `json:"metadata,omitempty"`
}

// A ChangeKind says what happened to a file.
type ChangeKind string

// The kinds of change. A file that is moved is Renamed at its old name, and Created at the new.
const (
	Created     ChangeKind = "create"
	Written     ChangeKind = "write"
	Removed     ChangeKind = "remove"
	Renamed     ChangeKind = "rename"
	ModeChanged ChangeKind = "chmod"
)

// A Change is something that happened in a watched folder.
type Change struct {
	// Name is relative to the folder.
	Name  string     `json:"name"`
	Kind  ChangeKind `json:"kind"`
	Entry *Entry     `json:"entry,omitempty"`
}
