//go:build linux

package guest

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire"
)

// stdio holds both ends of a command's three standard streams.
type stdio struct {
	// ours are the daemon's ends. Standard error is nil when it is on the terminal.
	ours [3]*os.File
	// theirs are the command's ends, to be closed once it has started.
	theirs [3]*os.File
	// terminal is the master side, or nil.
	terminal *os.File
}

// openStdio gives the streams to owner, who can then open them again as /dev/stdout.
func openStdio(t *wire.Terminal, noInput bool, owner int) (s stdio, err error) {
	defer func() {
		if err != nil {
			closeAll(s.ours, s.theirs)
		}
	}()
	if t != nil {
		if err := s.openTerminal(*t); err != nil {
			return s, err
		}
	}
	for i := range s.theirs {
		if i == 0 && noInput && s.theirs[0] == nil { // programs tell this from an empty pipe
			if s.theirs[0], err = os.Open(os.DevNull); err != nil {
				return s, err
			}
			continue
		}
		if s.theirs[i] == nil {
			r, w, err := os.Pipe()
			if err != nil {
				return s, err
			}
			if s.ours[i], s.theirs[i] = r, w; i == 0 {
				s.ours[i], s.theirs[i] = w, r
			}
		}
		if owner == os.Getuid() { // gVisor would refuse even this
			continue
		}
		if err := s.theirs[i].Chown(owner, -1); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s *stdio) openTerminal(t wire.Terminal) error {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	s.terminal, s.ours[1] = master, master
	var number int
	err = control(master, func(fd int) error {
		modes, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		if err != nil {
			return err
		}
		modes.Iflag |= unix.IUTF8
		if !t.Stdin { // the host's terminal is not raw, and translates newlines itself
			modes.Oflag &^= unix.OPOST
		}
		number, err = unix.IoctlGetInt(fd, unix.TIOCGPTN)
		return errors.Join(err, unix.IoctlSetTermios(fd, unix.TCSETS, modes), unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	})
	if err != nil {
		return err
	}
	slave, err := os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	s.theirs[1] = slave
	if t.Stdin {
		s.ours[0], s.theirs[0] = master, slave
	}
	if t.Stderr {
		s.theirs[2] = slave
	}
	return setSize(master, t.Size)
}

func setSize(terminal *os.File, size wire.Size) error {
	return control(terminal, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Cols})
	})
}

// control uses f's descriptor without making it blocking, as Fd would.
func control(f *os.File, use func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var inner error
	return errors.Join(raw.Control(func(fd uintptr) { inner = use(int(fd)) }), inner)
}

func closeAll(sets ...[3]*os.File) {
	for _, set := range sets {
		for _, f := range set {
			_ = f.Close()
		}
	}
}
