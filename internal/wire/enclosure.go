package wire

// Behind a wall that is not a machine, the guest program is started with a role
// and an Enclosure, in JSON, as its arguments. It gets no Prepare.
const (
	// RoleEnclosed is process 1 behind the wall.
	RoleEnclosed = "enclosed"
	// RoleShim stays outside gVisor, whose own FUSE cannot carry the share. It covers
	// the folder that is its argument with one in memory, works in it, mounts the share there as
	// ShimShare, and runs the command that follows.
	RoleShim  = "shim"
	ShimShare = "share"
	// RoleExport prints the files of a disk as a tar archive. Its argument counts the layers, which are descriptors 3 and on.
	RoleExport = "export"
)

// The descriptors on which an enclosed guest, or a shim, finds its streams.
const (
	ControlFD = 0
	NetworkFD = 1
	ShareFD   = 3
)

// Where a wall puts things for the guest.
const (
	EnclosureDir     = "/.jetable"
	EnclosureProgram = EnclosureDir + "/guest"
	EnclosureShare   = EnclosureDir + "/share"
	// EnclosureSocket is dialled for the control, network and share streams, in that order.
	EnclosureSocket = EnclosureDir + "/socket"
)

// An Enclosure tells the guest what its wall has left for it to do.
type Enclosure struct {
	Version int `json:"version"`
	UID     int `json:"uid"`
	GID     int `json:"gid"`
	// Dial says that the streams come from EnclosureSocket.
	Dial bool `json:"dial,omitempty"`
	// HostFiles says that the system's files are the host's own, and read-only.
	HostFiles bool `json:"host_files,omitempty"`
	// GVisor says that the kernel is gVisor's, and that a shim has mounted the share.
	// On the host's kernel the guest gives up all privileges before it runs anything.
	GVisor bool `json:"gvisor,omitempty"`
	// Limited has the guest refuse to start unless its control group limits it.
	Limited bool `json:"limited,omitempty"`
}
