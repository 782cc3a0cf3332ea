package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// The requests of this file serve programs that drive a sandbox through an API.
// All their state is in the guest, so it lasts through a save, a fork and the
// loss of the host's side. After the reply, the stream carries frames of output
// and messages, each an Item. The host ends one early by closing it.

// MaxItem limits an Item, which can hold a command line.
const MaxItem = 4 << 20

// An Item is one part of an answer. Exactly one field is set.
type Item struct {
	Task    *TaskState `json:"task,omitempty"`
	Entry   *Entry     `json:"entry,omitempty"`
	Change  *Change    `json:"change,omitempty"`
	Watcher string     `json:"watcher,omitempty"`
	// End is the last. An answer without one was cut short.
	End *Reply `json:"end,omitempty"`
}

// A Part is output, or for the kind Message an Item.
type Part struct {
	Kind Kind
	Data []byte
	Item
}

// ReadPart reads the next part of an answer. The error is io.EOF only at an end that reports success.
func ReadPart(r io.Reader) (p Part, err error) {
	kind, data, err := ReadFrame(r, MaxItem)
	switch {
	case errors.Is(err, io.EOF):
		return p, io.ErrUnexpectedEOF
	case err != nil:
		return p, err
	case (kind == Stdout || kind == Stderr) && len(data) <= MaxFrame:
		return Part{Kind: kind, Data: data}, nil
	case kind != Message:
		return p, fmt.Errorf("an answer holds a frame of kind %d and %d bytes", kind, len(data))
	}
	if err := json.Unmarshal(data, &p.Item); err != nil || p.End == nil {
		return p, err
	}
	if p.End.Error != "" {
		return p, &Refusal{*p.End}
	}
	return p, io.EOF
}

// A Cause sorts refusals for a program.
type Cause string

// The causes. A refusal may have none.
const (
	NotFound  Cause = "not-found"
	Exists    Cause = "exists"
	Invalid   Cause = "invalid"
	Denied    Cause = "denied"
	NoUser    Cause = "no-user"
	NoSpace   Cause = "no-space"
	Exhausted Cause = "exhausted"
)

// Refuse returns a refusal with a cause.
func Refuse(cause Cause, message string) error {
	return &Refusal{Reply{Error: message, Cause: cause}}
}

// An Alias is another name for User, with a home of its own. It has the same
// ids, since behind some walls there are no others, and is the name that they show.
type Alias struct {
	Name string `json:"name"`
	Home string `json:"home"`
	// Dirs are more folders to make for it.
	Dirs []string `json:"dirs,omitempty"`
}

// A TaskOp is what is done to a task.
type TaskOp string

// Each is answered with the task's state.
const (
	TaskStart  TaskOp = "start"
	TaskGet    TaskOp = "get"
	TaskList   TaskOp = "list" // the state of each that runs
	TaskInput  TaskOp = "input"
	TaskSignal TaskOp = "signal"
	TaskResize TaskOp = "resize"
)

// A Follow asks for a task's output, and then its last state.
type Follow string

// The ways to follow.
const (
	FollowNew Follow = "new"
	FollowAll Follow = "all" // from the oldest output that is kept
	FollowEnd Follow = "end" // no output
)

// Task concerns a command that does not wait for anyone to read its output, and that many can follow.
type Task struct {
	Op TaskOp `json:"op"`
	// One of ID, PID and Tag says which. A start gives it an ID, and may give it a Tag.
	ID  string `json:"id,omitempty"`
	PID int    `json:"pid,omitempty"`
	Tag string `json:"tag,omitempty"`

	Follow Follow `json:"follow,omitempty"`
	Start  *Start `json:"start,omitempty"`
	Input  *Input `json:"input,omitempty"`
	Signal int    `json:"signal,omitempty"` // Linux's number
	Size   *Size  `json:"size,omitempty"`
}

// Start describes a task.
type Start struct {
	// Exec's Dir may be relative to the user's home.
	Exec
	// Base are variables that Exec's override, and that the task's state leaves out.
	Base []string `json:"base,omitempty"`
	// Timeout kills it. Time in which the machine is saved does not count.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Keep keeps the end of its output, and keeps the task for a while after it has ended.
	Keep bool `json:"keep,omitempty"`
}

// Input is written to a task.
type Input struct {
	Data []byte `json:"data,omitempty"`
	// Offset counts the input before Data, so that what is sent twice is written once.
	Offset *int64 `json:"offset,omitempty"`
	Close  bool   `json:"close,omitempty"`
}

// TaskState describes a task.
type TaskState struct {
	PID      int       `json:"pid"`
	Tag      string    `json:"tag,omitempty"`
	Args     []string  `json:"args"`
	Env      []string  `json:"env,omitempty"`
	Dir      string    `json:"dir,omitempty"`
	Terminal bool      `json:"terminal,omitempty"`
	Started  time.Time `json:"started"`
	// Written counts its input, and Dropped the output that is no longer kept.
	Written int64    `json:"written,omitempty"`
	Dropped int64    `json:"dropped,omitempty"`
	End     *TaskEnd `json:"end,omitempty"`
}

// TaskEnd says how a task ended.
type TaskEnd struct {
	// Status is as a shell gives it.
	Status   int           `json:"status"`
	Signal   int           `json:"signal,omitempty"`
	TimedOut bool          `json:"timed_out,omitempty"`
	After    time.Duration `json:"after"`
}
