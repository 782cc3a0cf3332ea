package wire

import "time"

// Version changes when a host can no longer talk to an older guest program.
const Version = 1

// The names of the guest's serial ports.
const (
	ControlPort = "jetable.control"
	SharePort   = "jetable.share"
)

// The account that runs commands in the guest.
const (
	User = "agent"
	Home = "/home/agent"
)

// Path is where commands are looked for, unless the image says otherwise.
const Path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// NoSystemd is a file that keeps an image's systemd, which was set up for no machine, from being started.
const NoSystemd = "/etc/jetable-no-systemd"

// ContainerEnv holds the variables for the guest's containers, a line each, and ContainerApt apt's settings there.
const (
	ContainerEnv = "/run/jetable-container.env"
	ContainerApt = "/run/jetable-container.apt"
)

// A Request opens each stream of the control link, and a Reply answers it.
// Exactly one field is set.
type Request struct {
	Hello   *Hello   `json:"hello,omitempty"`
	Prepare *Prepare `json:"prepare,omitempty"`
	Setup   *Setup   `json:"setup,omitempty"`
	Clock   *Clock   `json:"clock,omitempty"`
	Sync    *Sync    `json:"sync,omitempty"`
	Exec    *Exec    `json:"exec,omitempty"`
	Signal  *Signal  `json:"signal,omitempty"`
	Resize  *Resize  `json:"resize,omitempty"`
	Dial    *Dial    `json:"dial,omitempty"`
	Accept  *Accept  `json:"accept,omitempty"`

	Pause    *Pause    `json:"pause,omitempty"`
	Resume   *Resume   `json:"resume,omitempty"`
	PowerOff *PowerOff `json:"power_off,omitempty"`
	Usage    *Usage    `json:"usage,omitempty"`

	Task   *Task   `json:"task,omitempty"`
	FileOp *FileOp `json:"file_op,omitempty"`
}

// A Reply says whether a request was carried out.
type Reply struct {
	Error string `json:"error,omitempty"`
	// Status is 126 or 127 when a command could not be started.
	Status int   `json:"status,omitempty"`
	Cause  Cause `json:"cause,omitempty"`
}

// Hello fails unless the guest speaks this version.
type Hello struct {
	Version int `json:"version"`
}

// Prepare makes a machine that has just booted ready for any sandbox.
// Its work is saved in the template.
type Prepare struct {
	UID   int    `json:"uid"`
	GID   int    `json:"gid"`
	Files []File `json:"files,omitempty"`
	// EmulatedTemplate says that the machine is to be saved next, and restored by an emulator.
	EmulatedTemplate bool `json:"emulated_template,omitempty"`
}

// Setup turns a prepared machine into one sandbox.
type Setup struct {
	Time      time.Time `json:"time"`
	Entropy   []byte    `json:"entropy"`
	HostName  string    `json:"host_name"`
	MachineID string    `json:"machine_id"`
	// Folders are the guest paths of the shared folders, in the share's order.
	Folders []string `json:"folders,omitempty"`
	// Files are written before the folders appear, so none lands on the host.
	Files []File `json:"files,omitempty"`
	// Env is given to every command.
	Env []string `json:"env,omitempty"`
	// Sockets are unix sockets to listen on, for Accept.
	Sockets []string `json:"sockets,omitempty"`
	Alias   *Alias   `json:"alias,omitempty"`
	// Again says that the disk has been set up before, and Resumed that the memory has too, and was paused.
	Again   bool `json:"again,omitempty"`
	Resumed bool `json:"resumed,omitempty"`
	// Replace is the ID of a command to kill before it can write again. All of Files is then written, for the one that takes its place.
	Replace string `json:"replace,omitempty"`
}

// A File is written in the guest, with the folders above it. What is under
// Home belongs to User, and the rest to root.
type File struct {
	Path string `json:"path"`
	Data []byte `json:"data,omitempty"`
	// Mode holds the permissions. Zero means 0644, or 0755 for a folder.
	Mode uint32 `json:"mode,omitempty"`
	// Link makes it a symbolic link to this target.
	Link string `json:"link,omitempty"`
	Dir  bool   `json:"dir,omitempty"`
	// Sticky keeps a link in place: a file that replaces it is moved to its target.
	Sticky bool `json:"sticky,omitempty"`
}

// Clock sets the guest's time.
type Clock struct {
	Time time.Time `json:"time"`
}

// Sync sends the share's pending writes to the host.
type Sync struct {
	// Disk also leaves the guest's disk consistent, and frozen: the machine is about to end.
	Disk bool `json:"disk,omitempty"`
	// Quiet leaves a write that failed for the next command that ends to report.
	Quiet bool `json:"quiet,omitempty"`
}

// Pause writes out the disk and silences the share, so that the machine can be saved.
type Pause struct{}

// Resume ends a Pause. A machine that is loaded gets Setup instead.
type Resume struct {
	Time time.Time `json:"time"`
}

// PowerOff is answered at once. The guest then ends its programs, may send a
// second Reply that says how their last writes went, and ends itself.
type PowerOff struct{}

// Usage is what the guest has done since it booted. The reply is followed by it, filled in.
type Usage struct {
	Busy    time.Duration `json:"busy,omitempty"`
	Packets uint64        `json:"packets,omitempty"`
}

// Exec starts a command. After the reply the stream carries frames.
// The command outlives its stream, and its output waits for the next one.
type Exec struct {
	// ID is the host's name for the process.
	ID string `json:"id"`
	// Args is empty to attach to the process that already has this ID.
	Args     []string  `json:"args,omitempty"`
	Env      []string  `json:"env,omitempty"`
	Dir      string    `json:"dir,omitempty"`
	Root     bool      `json:"root,omitempty"`
	Terminal *Terminal `json:"terminal,omitempty"`
	// User names an account of the guest to run it, in place of the usual one.
	User string `json:"user,omitempty"`
	// NoInput gives it /dev/null to read.
	NoInput bool `json:"no_input,omitempty"`

	// These are for the supervisor. A Chore is jetable's own, and no turn. Try is the prompt of a job's try.
	Chore bool   `json:"chore,omitempty"`
	Try   string `json:"try,omitempty"`
	// Gift makes it a chore that stores what the user has pasted or dropped.
	Gift *Gift `json:"gift,omitempty"`
}

// GiftDir is where the guest has each Gift.
const GiftDir = "/tmp/jetable-pasted"

// A Gift is an image or a file on its way to the guest.
type Gift struct {
	From, Path string
	Size       int64
}

// Terminal puts a command's standard output on a new terminal.
type Terminal struct {
	Size
	// Stdin and Stderr say which other streams are on it. The rest are pipes.
	Stdin  bool `json:"stdin,omitempty"`
	Stderr bool `json:"stderr,omitempty"`
}

// Size is a terminal's size in characters.
type Size struct {
	Rows uint16 `json:"rows"`
	Cols uint16 `json:"cols"`
}

// Signal signals a command's process group.
type Signal struct {
	ID string `json:"id"`
	// Name is such as "SIGINT", since numbers differ between systems.
	Name string `json:"name"`
}

// Resize changes the size of a command's terminal.
type Resize struct {
	ID string `json:"id"`
	Size
}

// Dial connects to a TCP port of the guest. After the reply the stream is the connection.
type Dial struct {
	Port uint16 `json:"port"`
}

// Accept is answered when a program connects to one of Setup's sockets.
// After the reply the stream is the connection.
type Accept struct {
	Path string `json:"path"`
}
