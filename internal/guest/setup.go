//go:build linux

package guest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/guest/login"
	"github.com/jetable/jetable/internal/wire"
)

// setup gives a copy of the template its own identity and folders.
func (d *daemon) setup(s wire.Setup) error {
	if err := errors.Join(setClock(s.Time), reseed(s.Entropy), setIdentity(s.HostName, s.MachineID)); err != nil {
		return err
	}
	d.mu.Lock()
	d.env = provideLanguage(s.Env)
	d.mu.Unlock()
	files := s.Files
	if s.Again {
		files = missing(files)
		d.closeSockets()
	}
	if s.Replace != "" {
		files = s.Files
		d.discard(s.Replace)
	}
	if err := d.user().writeAll(files); err != nil {
		return err
	}
	if err := d.listenAll(s.Sockets); err != nil {
		return err
	}
	if s.Resumed {
		return resume()
	}
	if err := d.user().addAlias(s.Alias, false); err != nil {
		return err
	}
	if s.Again {
		defer d.startBootTask()
	}
	return errors.Join(attachShare(d.user(), s.Folders), keepLogins(s.Files))
}

// logins looks after the links to the agents' logins.
var logins login.Watcher

func keepLogins(files []wire.File) (err error) {
	for _, file := range files {
		if file.Sticky {
			err = errors.Join(err, logins.Keep(file.Path, file.Link))
		}
	}
	return err
}

func setClock(now time.Time) error {
	spec := unix.NsecToTimespec(now.UnixNano())
	return os.NewSyscallError("set the clock", unix.ClockSettime(unix.CLOCK_REALTIME, &spec))
}

// reseed keeps two copies of a template from drawing the same random numbers.
func reseed(entropy []byte) error {
	fd, err := unix.Open("/dev/urandom", unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	pool := binary.NativeEndian.AppendUint32(nil, uint32(8*len(entropy)))
	pool = append(binary.NativeEndian.AppendUint32(pool, uint32(len(entropy))), entropy...)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.RNDADDENTROPY, uintptr(unsafe.Pointer(&pool[0]))); errno != 0 {
		return fmt.Errorf("add entropy: %w", errno)
	}
	return os.NewSyscallError("reseed", unix.IoctlSetInt(fd, unix.RNDRESEEDCRNG, 0))
}

func setIdentity(name, id string) error {
	if had, _ := os.ReadFile("/etc/machine-id"); string(had) == id+"\n" { // the files may have been edited since
		return unix.Sethostname([]byte(name))
	}
	hosts := "127.0.0.1 localhost\n::1 localhost ip6-localhost\n127.0.1.1 " + name + "\n"
	return errors.Join(
		unix.Sethostname([]byte(name)),
		overwrite("/etc/hostname", name+"\n", 0o644),
		overwrite("/etc/hosts", hosts, 0o644),
		overwrite("/etc/machine-id", id+"\n", 0o444),
	)
}

func syncFiles(s wire.Sync) error {
	if s.Quiet {
		if err := syncShare(); err != nil {
			unreported.Store(&err)
		}
		return nil
	}
	if err := syncShare(); err != nil || !s.Disk {
		return err
	}
	const freeze = 0xc0045877 // FIFREEZE
	root, err := os.Open("/")
	if err != nil {
		return err
	}
	defer root.Close()
	return os.NewSyscallError("freeze the disk", unix.IoctlSetInt(int(root.Fd()), freeze, 0))
}
