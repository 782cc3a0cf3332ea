//go:build linux

package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/guest/fileop"
	"github.com/jetable/jetable/internal/wire"
)

// daemon answers the host's requests.
type daemon struct {
	enclosure *enclosure // nil in a machine
	tasks     tasks
	files     fileop.Server

	mu        sync.Mutex
	account   account
	env       []string
	processes map[string]*process
	sockets   map[string]*net.UnixListener
}

func serve() error {
	os.Clearenv()
	spared.claim()
	link, err := openPort(wire.ControlPort)
	if err != nil {
		return err
	}
	d := &daemon{processes: map[string]*process{}, sockets: map[string]*net.UnixListener{}}
	return wire.Serve(link, d.thaw, d.handle)
}

// openPort opens the serial port that the host gave this name.
func openPort(name string) (port *os.File, err error) {
	err = await(func() error {
		labels, _ := filepath.Glob("/sys/class/virtio-ports/*/name")
		for _, label := range labels {
			if text, _ := os.ReadFile(label); strings.TrimSpace(string(text)) == name {
				port, err = os.OpenFile("/dev/"+filepath.Base(filepath.Dir(label)), os.O_RDWR, 0)
				return err
			}
		}
		return fmt.Errorf("port %s: %w", name, fs.ErrNotExist)
	})
	return port, err
}

func (d *daemon) handle(stream wire.Stream) {
	defer stream.Close()
	request, err := wire.Receive[wire.Request](stream, wire.MaxRequest)
	if err != nil {
		return
	}
	rest, err := d.carryOut(request)
	_ = wire.Send(stream, wire.ReplyTo(err)) // a broken stream also ends what follows
	if err == nil && rest != nil {
		rest(stream)
	}
}

// carryOut returns what is to be done with the stream after the reply, if anything.
func (d *daemon) carryOut(r wire.Request) (rest func(wire.Stream), err error) {
	switch {
	case r.Hello != nil:
		if r.Hello.Version != wire.Version {
			return nil, fmt.Errorf("jetable-guest speaks version %d, and jetable %d; install both from one release", wire.Version, r.Hello.Version)
		}
		return nil, nil
	case r.Prepare != nil:
		return nil, d.prepare(*r.Prepare)
	case r.Setup != nil && d.enclosure != nil:
		return nil, d.setupEnclosed(*r.Setup)
	case r.Setup != nil:
		return nil, d.setup(*r.Setup)
	case r.Clock != nil:
		return nil, setClock(r.Clock.Time)
	case r.Sync != nil:
		return nil, syncFiles(*r.Sync)
	case r.Pause != nil:
		return nil, pause()
	case r.Resume != nil:
		return nil, errors.Join(setClock(r.Resume.Time), resume())
	case r.Usage != nil:
		return usage()
	case r.PowerOff != nil:
		return d.powerOff, nil
	case r.Exec != nil:
		return d.exec(*r.Exec)
	case r.Signal != nil:
		return nil, d.signal(*r.Signal)
	case r.Resize != nil:
		return nil, d.resize(*r.Resize)
	case r.Task != nil:
		return answering(d.task(*r.Task))
	case r.FileOp != nil:
		return answering(d.fileOp(*r.FileOp))
	case r.Dial != nil:
		return dial(r.Dial.Port)
	case r.Accept != nil:
		return d.accept(r.Accept.Path)
	}
	return nil, errors.New("jetable-guest does not know this request; it is older than jetable")
}

func (d *daemon) user() account {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.account
}
