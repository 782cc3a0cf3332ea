package wire

// InputDir holds what the host has fetched for a script that changes an image, while that runs.
const InputDir = "/var/tmp/jetable-input"

// StartScript is run by root after each start of a sandbox that is given the file.
const StartScript = "/etc/jetable/start"

// RoleWithin has the guest program run a command as a container would: its arguments are ROOT USER DIR COMMAND...
const RoleWithin = "within"

// RoleBind has it mount SOURCE at TARGET, and RoleUnbind take that off TARGET. Many images have no mount of their own.
const (
	RoleBind   = "bind"
	RoleUnbind = "unbind"
)

// FindProgram is a line for a script that the guest program starts, and puts that program's path in $guest.
const FindProgram = "guest=" + EnclosureProgram + `; [ -x "$guest" ] || guest=/proc/$PPID/exe; export guest` + "\n"

// Self is the guest program, as the name of a command that it starts in a machine.
const Self = "/proc/self/exe"

// RoleUnpack has it unpack the archive on its input in DIR, and RoleLayer do so for an image's layer.
// RoleBecome has it make DIR the machine's root folder, from the next boot.
const (
	RoleUnpack = "unpack"
	RoleLayer  = "layer"
	RoleBecome = "become"
)

// BootTask is a file that holds a Task. A machine that has it starts that whenever it boots from its own disk.
const BootTask = "/etc/jetable-boot-task.json"
