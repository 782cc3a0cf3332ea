package link

import (
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
)

// The limits on a message from the server, and on a batch of its events.
const (
	MaxAnswer = 4 << 20
	MaxBatch  = 1 << 20
)

// StatusUnknown is the Status of the reply to a request that the server's version does not know.
const StatusUnknown = 1

// A Request opens each stream, and a wire.Reply answers it. Exactly one of the fields after Task and Name is set.
type Request struct {
	// Task is the ID of a task: one sandbox, with a copy of the user's folders. Name is a sandbox's.
	Task string `json:"task,omitempty"`
	Name string `json:"name,omitempty"`

	// Upload is the path of a folder to copy for Task. The server sends the sum
	// of the listing that it has, and gets an Offer and a listing. It then sends
	// the files that it lacks and gets them, until it lacks none, and sends a last reply.
	Upload string `json:"upload,omitempty"`
	// Start starts Task, and is answered with Started. For a job there is a
	// reply when it has been checked, and another when it has been told to go, and has begun.
	Start *Start `json:"start,omitempty"`
	// Look is answered with Task's Status, and then with its events, in batches, up to an empty one.
	Look *Look `json:"look,omitempty"`
	// Changes is the path of a folder of Task. The server sends what differs from the upload, gets a listing, and sends those files.
	Changes string `json:"changes,omitempty"`
	// Past is answered with a listing.Past. The server then gets a listing of files that are named by their sums, and sends those.
	Past *Past `json:"past,omitempty"`
	// Log is answered with frames of what Task printed, up to one of wire.Exit.
	Log *Log `json:"log,omitempty"`
	// Interrupt stops Task's job as Ctrl-C does.
	Interrupt bool `json:"interrupt,omitempty"`
	// Release removes the copy of a Task that has ended.
	Release bool `json:"release,omitempty"`
	// Agent gets a second reply when Task's guest connects to its ssh-agent. The stream is then that connection.
	Agent bool `json:"agent,omitempty"`

	// Supervisor makes the stream a connection to Name's supervisor.
	Supervisor bool `json:"supervisor,omitempty"`
	// Find is answered with a Listed, after Restart if that is set.
	Find *Find `json:"find,omitempty"`
	// Change is answered with a sandbox.Outcome, and Stop, Halt and Wait with a sandbox.Ending.
	// Halt comes from released clients, which leave it to the server to word the Stop.
	Change *sandbox.Change `json:"change,omitempty"`
	Stop   *sandbox.Stop   `json:"stop,omitempty"`
	Halt   *sandbox.Stop   `json:"halt,omitempty"`
	Wait   bool            `json:"wait,omitempty"`
	Remove *Remove         `json:"remove,omitempty"`

	// List is answered with a Listed for each sandbox, and Jobs with a job.Record for each job.
	List bool `json:"list,omitempty"`
	Jobs bool `json:"jobs,omitempty"`
	// Key is answered with the public half of a deploy key.
	Key *Key `json:"key,omitempty"`
}

// An Offer says whether the listing that follows is whole, or has the changes to the server's.
type Offer struct {
	Whole bool `json:"whole,omitempty"`
	// Sum is that of the whole listing.
	Sum listing.Sum `json:"sum"`
}

// Start describes a task. It holds secrets, and is never stored.
type Start struct {
	Settings  settings.Packed   `json:"settings"`
	Forwarded sandbox.Forwarded `json:"brought"`
	// Agent equips the sandbox for the agent that the settings name. With AgentRuns, Args are its arguments.
	Agent     bool     `json:"agent,omitempty"`
	AgentRuns bool     `json:"agent_runs,omitempty"`
	SignIn    bool     `json:"sign_in,omitempty"`
	Args      []string `json:"args,omitempty"`
	Job       *Job     `json:"job,omitempty"`
	// From names the task whose machine and conversation it goes on from, if the server still has them. The files have been sent.
	From *From `json:"from,omitempty"`
	// Prices is the user's table of them.
	Prices []byte `json:"prices,omitempty"`
	// Repository names the deploy key that the guest may use.
	Repository string `json:"repository,omitempty"`
}

// A Job is a file of instructions.
type Job struct {
	File    string `json:"file"`
	Content []byte `json:"content"`
	// Race is set in the first attempt of one. After each reply but the last two comes the Request that starts the next.
	Race *Race `json:"race,omitempty"`
}

// A Race is several jobs that one process runs.
type Race struct {
	Name  string   `json:"name"`
	Tasks []string `json:"tasks"`
	// Prompt says that the content is no file, and has no front matter.
	Prompt bool `json:"prompt,omitempty"`
	First  bool `json:"first,omitempty"`
}

// From is the end of a turn, or with receipt.AsLeft all that a task has done.
type From struct {
	Task string `json:"task"`
	Turn int    `json:"turn"`
}

// Started says that a sandbox waits for its command. It ends with the link unless it gets that.
type Started struct {
	Record  sandbox.Record `json:"record"`
	Args    []string       `json:"args"`
	Notices []string       `json:"notices,omitempty"`
}

// Look asks how a task is doing.
type Look struct {
	// Skip is how many of its events the user has.
	Skip int `json:"skip,omitempty"`
}

// Status is how a task is doing.
type Status struct {
	Running bool `json:"running,omitempty"`
	// Ended says that it will never run again, and Missing that the server has no copy of its folders.
	Ended   bool        `json:"ended,omitempty"`
	Missing bool        `json:"missing,omitempty"`
	Job     *job.Record `json:"job,omitempty"`
}

// Past asks what each turn did to one of a task's folders. The contents that it was uploaded with can be had too.
type Past struct {
	Folder string `json:"folder"`
	// After is the mark up to which the user knows.
	After journal.Mark `json:"after,omitempty"`
}

// Log asks for a task's output.
type Log struct {
	Follow bool `json:"follow,omitempty"`
}

// Find asks about a sandbox.
type Find struct {
	// Restart starts one that is kept, with Secrets by the names that they are looked up by.
	Restart bool              `json:"restart,omitempty"`
	Secrets map[string]string `json:"secrets,omitempty"`
}

// Listed is a sandbox. Its Project is the path on the user's computer.
type Listed struct {
	sandbox.Record
	State     sandbox.State      `json:"state"`
	Snapshots []sandbox.Snapshot `json:"snapshots"`
	Task      string             `json:"task,omitempty"`
	Notice    string             `json:"notice,omitempty"`
	// Args is the command of one that is kept.
	Args []string `json:"args,omitempty"`
	// FoldersOnly says that its wall cannot be saved in a snapshot.
	FoldersOnly bool `json:"folders_only,omitempty"`
}

// Remove deletes a sandbox.
type Remove struct {
	Force bool `json:"force,omitempty"`
}

// Key asks for a repository's deploy key, which is made if there is none.
type Key struct {
	Repository string `json:"repository"`
	// KnownHosts has the keys of the one host that it logs in to.
	KnownHosts string `json:"known_hosts,omitempty"`
	Remove     bool   `json:"remove,omitempty"`
}
