//go:build linux

package sharefs

import (
	"errors"
	"io"
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// The first byte of a packet from the parent, and of the answer.
const (
	commandConnect byte = iota
	commandPause
	commandSync
	commandPaths // then the folders' paths, with NULs between

	answerDone
	answerFailed // then why
)

// obey carries out one command of the parent. It returns io.EOF when the parent has gone.
func (s *server) obey() error {
	packet := s.reply
	n, err := unix.Read(s.control, packet)
	switch {
	case errors.Is(err, unix.EINTR):
		return nil
	case err != nil:
		return err
	case n == 0:
		return io.EOF
	}
	var result []byte
	switch packet[0] {
	case commandConnect:
		result, err = s.connect()
	case commandPause:
		err = s.pause()
	case commandSync:
		err = s.sync()
	case commandPaths:
		for i, path := range strings.Split(string(packet[1:n]), "\x00") {
			if i < len(s.folders) {
				s.folders[i].path = path
			}
		}
	}
	answer := append([]byte{answerDone}, result...)
	if err != nil {
		answer = append([]byte{answerFailed}, err.Error()...)
	}
	send := func() { _ = unix.Send(s.control, answer, unix.MSG_NOSIGNAL) } // the next read finds a parent that has gone
	// In a pause, a notice may wait for a request that is not read until the parent's next command.
	if packet[0] != commandConnect && packet[0] != commandSync || s.paused || s.notices.idle() {
		send()
	} else {
		s.notices.then(send) // once the kernel has dropped what the host contradicts
	}
	return nil
}

func (s *server) connect() ([]byte, error) {
	s.host.use(s.stream)
	s.paused, s.retry = false, true
	s.burst.end()
	s.host.patience = time.Now().Add(5 * time.Second)
	reply, status := s.host.call(&fsproto.Request{Op: fsproto.OpHello, Mode: fsproto.Version, Offset: int64(s.token)})
	s.host.patience, s.token = time.Time{}, 0
	if !status.Ok() {
		return nil, errors.New("the host hung up")
	}
	var welcome fsproto.Welcome
	if err := welcome.Decode(reply.Data); err != nil {
		return nil, err
	}
	s.owner = fuse.Owner{Uid: welcome.UID, Gid: welcome.GID}
	if !welcome.Resumed {
		s.startOver()
	}
	for i := len(s.folders); i < len(welcome.Folders); i++ {
		f := &folder{number: uint16(i), uncached: welcome.Folders[i].Uncached, feats: map[feat]bool{}}
		f.root = s.newNode(f, &fsproto.Attr{Mode: fsproto.TypeDir | 0o700, Nlink: 1})
		s.folders = append(s.folders, f)
	}
	for i, info := range welcome.Folders {
		s.folders[i].guestDisk = info.GuestDisk
	}
	return welcome.Encode(), nil
}

func (s *server) pause() error {
	if s.paused {
		return nil
	}
	s.saveTraits()
	s.recent.clear() // or it would be saved with the machine
	reply, status := s.host.call(&fsproto.Request{Op: fsproto.OpPause})
	if !status.Ok() {
		return errors.New("the host hung up")
	}
	s.token, s.paused = reply.Handle, true
	return nil
}

// startOver asks a host that knows nothing of this guest for every listing that
// the guest has. That corrects the cache, and has the host watch them.
func (s *server) startOver() {
	for _, n := range s.nodes {
		n.handle, n.own = 0, false
	}
	var relist func(*node)
	relist = func(n *node) {
		if n.dir == nil || !s.list(n, 0).Ok() {
			return
		}
		s.notices.attributes(n)
		for _, e := range n.dir.byName {
			relist(e.node)
		}
	}
	for _, f := range s.folders {
		relist(f.root)
	}
}
