package share

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/confine"
)

// A notifier is an inotify instance. It watches folders by descriptor, which
// fsnotify cannot, so that no path is resolved a second time.
//
// It is kept from Go's poller, which each of the guest's own writes would wake, also while nobody reads.
type notifier struct {
	fd     int
	closed int // an eventfd
	most   int // watches, or 0 until that matters
}

func newNotifier() *notifier {
	closed, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		_ = unix.Close(closed)
		return nil
	}
	return &notifier{fd: fd, closed: closed}
}

// spares reports whether one more watch would leave a quarter of the user's
// limit to their other programs. An editor that gets none misses changes.
func (n *notifier) spares(watches int) bool {
	const few = 1024
	if watches >= few && n.most == 0 {
		var text []byte
		confine.Outside(func() { text, _ = os.ReadFile("/proc/sys/fs/inotify/max_user_watches") })
		limit, err := strconv.Atoi(string(bytes.TrimSpace(text)))
		if err != nil {
			limit = math.MaxInt
		}
		n.most = max(limit/4*3, few)
	}
	return watches < max(n.most, few)
}

// add returns the number of the watch on a folder, or 0 if the kernel refuses one.
func (n *notifier) add(dir int) int {
	const events = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_MOVE |
		unix.IN_CREATE | unix.IN_DELETE | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK
	id, err := unix.InotifyAddWatch(n.fd, descriptorPath(dir), events)
	if err != nil {
		return 0
	}
	return id
}

// sharedFileSystems can be changed without this kernel's knowledge. inotify accepts a watch there all the same.
var sharedFileSystems = []uint32{
	unix.V9FS_MAGIC,       // also a Windows drive under WSL 2
	unix.FUSE_SUPER_MAGIC, // also virtiofs
	unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC,
	unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC, unix.CODA_SUPER_MAGIC, unix.OCFS2_SUPER_MAGIC,
	0x01161970, // GFS2
	0x0bd00bd0, // Lustre
	0x47504653, // GPFS
	0x786f4256, // VirtualBox
	0x7c7c6673, // Parallels
}

// misses reports whether a folder can change with no event.
func (*notifier) misses(dir int) bool {
	var st unix.Statfs_t
	return unix.Fstatfs(dir, &st) != nil || slices.Contains(sharedFileSystems, uint32(st.Type))
}

func (n *notifier) remove(id int) { _, _ = unix.InotifyRmWatch(n.fd, uint32(id)) }

// close ends listen at once.
func (n *notifier) close() { _, _ = unix.Write(n.closed, binary.NativeEndian.AppendUint64(nil, 1)) }

// release follows listen. Closing makes the kernel wait some milliseconds, which the end of a sandbox need not share.
func (n *notifier) release() {
	_ = unix.Close(n.closed)
	go unix.Close(n.fd)
}

// listen passes events to r until the notifier is closed.
func (n *notifier) listen(r *watcher) {
	buf := make([]byte, 256<<10)
	for {
		ready := []unix.PollFd{{Fd: int32(n.fd), Events: unix.POLLIN}, {Fd: int32(n.closed), Events: unix.POLLIN}}
		if retry(func() error { _, err := unix.Poll(ready, -1); return err }) != nil || ready[1].Revents != 0 {
			return
		}
		size, err := unix.Read(n.fd, buf)
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return
		}
		r.server.mu.Lock()
		for rest := buf[:size]; len(rest) >= unix.SizeofInotifyEvent; {
			id, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(rest[12:]))
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			rest = rest[end:]
			if mask&unix.IN_Q_OVERFLOW != 0 {
				r.missed()
			}
			for _, w := range r.armed[int(id)] {
				if len(name) > 0 {
					r.suspect(w, string(name))
				}
			}
		}
		r.server.mu.Unlock()
		// Most events are echoes of the guest's own writes. Let them gather.
		if size < len(buf)/2 && !r.sleep(settle) {
			return
		}
	}
}
