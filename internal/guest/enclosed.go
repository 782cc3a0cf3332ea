//go:build linux

package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/guest/confine"
	"github.com/jetable/jetable/internal/guest/sharefs"
	"github.com/jetable/jetable/internal/wire"
)

// An enclosure is a wall that is not a machine: bubblewrap, a container or gVisor.
type enclosure struct {
	wire.Enclosure
	control, network, share *os.File
}

// serveEnclosed is process 1 behind such a wall. It ends, and everything else
// with it, when the host closes the control stream.
func serveEnclosed(description string) error {
	e := &enclosure{}
	if err := json.Unmarshal([]byte(description), &e.Enclosure); err != nil {
		return err
	}
	if e.Version != wire.Version || os.Getpid() != 1 {
		return errors.New("this is not the sandbox that jetable-guest expects; install it and jetable from one release")
	}
	if err := e.openStreams(); err != nil {
		return fmt.Errorf("cannot reach the host: %w", err)
	}
	go func() {
		d := &daemon{enclosure: e, processes: map[string]*process{}, sockets: map[string]*net.UnixListener{}}
		err := d.prepareEnclosed()
		if err == nil {
			err = wire.Serve(e.control, func() {}, d.handle)
		}
		if share != nil {
			time.AfterFunc(time.Second, func() {
				_ = unix.Kill(-1, unix.SIGKILL) // a thread that waits for a stopped server would keep this process from exiting
				os.Exit(0)
			})
			_ = share.Close() // the server lets go of the device, which frees all who wait for it
		}
		if errors.Is(err, io.EOF) {
			os.Exit(0)
		}
		log.Fatal(err)
	}()
	return reapOrphans()
}

func (e *enclosure) openStreams() error {
	streams := []struct {
		file **os.File
		fd   int
	}{{&e.control, wire.ControlFD}, {&e.network, wire.NetworkFD}, {&e.share, wire.ShareFD}}
	if e.GVisor {
		streams = streams[:2]
	}
	for _, s := range streams {
		if e.Dial {
			var err error
			if s.fd, err = unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0); err != nil {
				return err
			}
			if err := unix.Connect(s.fd, &unix.SockaddrUnix{Name: wire.EnclosureSocket}); err != nil {
				return err
			}
		}
		unix.CloseOnExec(s.fd)
		*s.file = os.NewFile(uintptr(s.fd), "stream")
	}
	return nil
}

// prepareEnclosed does what booting and prepare do in a machine.
func (d *daemon) prepareEnclosed() (err error) {
	e := d.enclosure
	if e.Limited {
		if err := confine.CheckLimits("/sys/fs/cgroup"); err != nil {
			return err
		}
	}
	if e.GVisor {
		signal.Ignore(requests()...) // and so does a session's leader, until it is ready for them
		if err := mendOldGVisor(); err != nil {
			return err
		}
	}
	mounted := make(chan error, 1)
	go func() { mounted <- e.mountShare() }()
	if e.HostFiles {
		d.account, err = adoptHostFiles(e.UID, e.GID)
	} else {
		d.account, err = createAccount(e.UID, e.GID)
	}
	return errors.Join(err, openTunnel(e.network, e.GVisor), <-mounted)
}

func (e *enclosure) mountShare() (err error) {
	if e.GVisor {
		return nil
	}
	if err := confine.Children(e.UID, e.GID); err != nil {
		return err
	}
	// Its server may not mount, so guest-only files stay in the host's store.
	share, err = sharefs.PrepareIn(e.share, sharefs.Dirs{Mount: wire.EnclosureShare}, sharefs.Enclosure)
	return err
}

// setupEnclosed leaves alone the clock and the random generator, which are the host's.
func (d *daemon) setupEnclosed(s wire.Setup) error {
	e, user := d.enclosure, d.user()
	d.mu.Lock()
	d.env = provideLanguage(s.Env)
	d.mu.Unlock()
	files := append(s.Files, wire.File{Path: "/etc/resolv.conf", Data: []byte("nameserver " + wire.GatewayIP + "\n")})
	if files = append(pnpmSettings(), files...); e.HostFiles {
		if err := makeRoomFor(files); err != nil {
			return err
		}
	}
	if err := errors.Join(setIdentity(s.HostName, s.MachineID), user.writeAll(files), user.addAlias(s.Alias, e.HostFiles)); err != nil {
		return err
	}
	if err := d.listenAll(s.Sockets); err != nil {
		return err
	}
	if err := e.attachShare(user, s.Folders); err != nil {
		return err
	}
	if e.HostFiles {
		if err := sealHostFiles(); err != nil {
			return err
		}
	}
	if !e.GVisor {
		if err := confine.Self(e.UID, e.GID); err != nil {
			return err
		}
	}
	return keepLogins(s.Files)
}

func (e *enclosure) attachShare(user account, paths []string) error {
	for _, path := range paths {
		if err := user.makeDir(path); err != nil {
			return err
		}
	}
	if !e.GVisor {
		if err := share.Connect(); err != nil {
			return err
		}
		return share.Attach(paths)
	}
	for _, i := range sharefs.OuterFirst(paths) {
		if err := mount(filepath.Join(wire.EnclosureShare, strconv.Itoa(i)), paths[i], "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	return nil
}

// confined reports whether the daemon has no privilege, and so cannot change users.
func (d *daemon) confined() bool { return d.enclosure != nil && !d.enclosure.GVisor }
