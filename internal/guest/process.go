//go:build linux

package guest

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/guest/backlog"
	"github.com/jetable/jetable/internal/wire"
)

// A process is a running command. At most one stream is attached to it, and
// while none is, its output waits.
type process struct {
	pid int
	stdio
	mute bool          // its terminal may raise no signals
	done chan struct{} // closed once the exit status has been sent
	log  *backlog.Log  // takes the output of a task, in place of a stream

	sending sync.Mutex // held for each frame; taken before mu

	mu       sync.Mutex
	attached *sync.Cond
	stream   *wire.Stream
}

func newProcess(pid int, streams stdio) *process {
	p := &process{pid: pid, stdio: streams, done: make(chan struct{})}
	p.attached = sync.NewCond(&p.mu)
	return p
}

// attach gives the process to stream, and returns when it has ended or the stream has.
func (p *process) attach(stream wire.Stream) {
	p.mu.Lock()
	if p.stream != nil {
		_ = p.stream.Close()
	}
	p.stream = &stream
	p.attached.Broadcast()
	p.mu.Unlock()

	detached := make(chan struct{})
	go func() {
		defer close(detached)
		p.feed(stream)
	}()
	select {
	case <-p.done:
	case <-detached:
	}
}

// feed copies the stream's input frames to the command.
func (p *process) feed(stream io.Reader) {
	for {
		kind, data, err := wire.ReadFrame(stream, wire.MaxFrame)
		switch {
		case err != nil || kind != wire.Stdin:
			return
		case len(data) > 0:
			if p.mute {
				data = p.takeKeys(data)
			}
			_, _ = p.ours[0].Write(data) // a command may close its input
		case p.ours[0] == p.terminal:
			_, _ = p.terminal.Write([]byte{'D' - '@'})
		default:
			_ = p.ours[0].Close()
		}
	}
}

// send waits for a stream that takes the frame.
func (p *process) send(kind wire.Kind, data []byte) {
	if p.log != nil {
		p.log.Add(kind, data)
		return
	}
	p.sending.Lock()
	defer p.sending.Unlock()
	var failed *wire.Stream
	for {
		p.mu.Lock()
		for p.stream == nil || p.stream == failed {
			p.attached.Wait()
		}
		stream := p.stream
		p.mu.Unlock()
		if wire.WriteFrame(stream, kind, data) == nil {
			return
		}
		failed = stream
	}
}

// run relays the command's output until it exits, then sends its status. starved reports whether memory ran out meanwhile.
func (p *process) run(starved func() bool) {
	var outputs sync.WaitGroup
	for i, kind := range map[int]wire.Kind{1: wire.Stdout, 2: wire.Stderr} {
		if p.ours[i] != nil {
			outputs.Go(func() { p.relay(p.ours[i], kind) })
		}
	}
	status := awaitChild(p.pid, func() { p.send(wire.Stopped, nil) })
	for _, f := range p.ours[1:] {
		_ = f.SetReadDeadline(time.Unix(1, 0))
	}
	outputs.Wait()
	if err := syncShare(); err != nil { // whoever learns of the exit may look at the folder at once
		p.say(err.Error())
		status = max(status, 1) // as if its programs had met the failure
	}
	if starved() {
		p.say(outOfMemory)
	}
	p.send(wire.Exit, []byte{byte(status)})
	close(p.done)
	if p.ours[0] != p.terminal {
		_ = p.ours[0].Close()
	}
}

// say adds a line of jetable's own to the command's standard error.
func (p *process) say(text string) {
	end := "\n"
	if p.ours[2] == nil && p.ours[0] == p.terminal { // the user's terminal is raw
		end = "\r\n"
	}
	p.send(wire.Stderr, []byte("jetable: "+text+end))
}

// relay sends what is written to f, up to the command's exit. Programs left in
// the background may hold f open for ever: what they write later is dropped.
func (p *process) relay(f *os.File, kind wire.Kind) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := f.Read(buffer)
		if n > 0 {
			p.send(kind, buffer[:n])
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
		if err != nil && f != p.terminal { // closing a terminal would hang up on its session
			_ = f.Close()
			return
		}
		if err != nil {
			break
		}
	}
	const largestPipe = 1 << 20
	_ = control(f, func(fd int) error {
		for left := largestPipe; left > 0; {
			n, _ := unix.Read(fd, buffer)
			if n <= 0 {
				break
			}
			p.send(kind, buffer[:n])
			left -= n
		}
		return nil
	})
	go func() {
		for _, err := f.Read(buffer); errors.Is(err, os.ErrDeadlineExceeded) || err == nil; _, err = f.Read(buffer) {
			_ = f.SetReadDeadline(time.Time{})
		}
		if f == p.terminal {
			<-p.done
		}
		_ = f.Close()
	}()
}
