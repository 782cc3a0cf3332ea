package supervisor

import (
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/history/transcript"
	"github.com/jetable/jetable/internal/sandbox/screen"
	"github.com/jetable/jetable/internal/wire"
)

// A session stands between the sandbox's own command and at most one client.
// The client can leave, and a restore can replace the guest's stream, and the
// other end goes on.
type session struct {
	ended func(status int)

	// drawing keeps frames to the client whole and in order, and guards the
	// screen. A slow client holds it, and so holds up the command. It is taken before mu.
	drawing sync.Mutex
	screen  *screen.Screen // nil unless a terminal is being recorded
	stale   bool           // the screen has missed what the command drew

	mu       sync.Mutex
	guest    *wire.Stream
	client   *net.UnixConn
	log      *transcript.Writer
	terminal *wire.Terminal
	inputEnd bool
}

// record keeps the command's screen from now on, and its output in dir, unless that is empty.
func (s *session) record(dir string, c command) error {
	s.drawing.Lock()
	defer s.drawing.Unlock()
	if s.screen != nil {
		s.screen.Close()
		s.screen = nil
	}
	if t := c.Exec.Terminal; t != nil {
		s.screen, s.stale = screen.New(t.Size, s.answerer()), false
		s.screen.Write(c.Screen)
	}
	return s.openLog(dir)
}

// recordFromNow is record for a command that is being left. Unless its screen was kept, it will have to draw itself again.
func (s *session) recordFromNow(dir string) error {
	s.drawing.Lock()
	defer s.drawing.Unlock()
	s.mu.Lock()
	running, terminal := s.guest != nil, s.terminal
	s.mu.Unlock()
	if !running {
		return nil
	} else if s.screen == nil && terminal != nil {
		s.screen, s.stale = screen.New(terminal.Size, s.answerer()), true
	}
	return s.openLog(dir)
}

func (s *session) openLog(dir string) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log == nil && dir != "" {
		if s.log, err = transcript.Open(dir); err != nil {
			s.log = nil
			return fmt.Errorf("cannot keep the command's output: %w", err)
		}
	}
	return nil
}

// answerer answers the questions that the command puts to its terminal, while it has no real one.
func (s *session) answerer() func([]byte) {
	slots := make(chan struct{}, 1)
	var mu sync.Mutex
	var pending []byte
	return func(answer []byte) {
		s.mu.Lock()
		guest, watched := s.guest, s.client != nil
		s.mu.Unlock()
		mu.Lock()
		defer mu.Unlock()
		if watched || guest == nil || len(pending) > 4096 {
			return
		}
		if pending = append(pending, answer...); len(pending) > len(answer) {
			return // a writer is on its way
		}
		go func() {
			slots <- struct{}{}
			mu.Lock()
			data := pending
			pending = nil
			mu.Unlock()
			_ = wire.WriteFrame(guest, wire.Stdin, data)
			<-slots
		}()
	}
}

// begin takes on a command that has just started.
func (s *session) begin(guest wire.Stream, terminal *wire.Terminal, client *net.UnixConn) {
	s.mu.Lock()
	s.guest, s.terminal, s.client = &guest, terminal, client
	s.inputEnd = client == nil && (terminal == nil || !terminal.Stdin)
	s.mu.Unlock()
	go s.pump(&guest)
}

// resume takes on a command that was saved. It returns the size that its
// terminal should now have, if any, and whether it must draw itself again.
func (s *session) resume(guest wire.Stream, c command) (size wire.Size, redraw bool) {
	s.drawing.Lock()
	defer s.drawing.Unlock()
	s.mu.Lock()
	client := s.client
	if s.guest = &guest; client == nil || s.terminal == nil {
		s.terminal = c.Exec.Terminal
	}
	terminal := s.terminal
	s.inputEnd = (client == nil || s.inputEnd) && (terminal == nil || !terminal.Stdin)
	s.mu.Unlock()
	s.stale = len(c.Screen) == 0
	go s.pump(&guest)
	if client == nil || terminal == nil {
		return size, false
	}
	return terminal.Size, s.redraw(client, terminal.Size)
}

// attach gives the command to a new client, and reports whether it must draw itself again.
func (s *session) attach(client *net.UnixConn, terminal *wire.Terminal) (redraw bool) {
	s.setClient(nil) // which may be stuck, and hold up the rest
	s.drawing.Lock()
	defer s.drawing.Unlock()
	reply(client, nil)
	s.setClient(client)
	if terminal == nil {
		return false
	}
	s.setSize(terminal.Size)
	return s.redraw(client, terminal.Size)
}

func (s *session) setClient(client *net.UnixConn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		_ = s.client.Close()
	}
	s.client = client
}

func (s *session) watched() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.client != nil
}

// redraw is called with drawing held.
func (s *session) redraw(client *net.UnixConn, size wire.Size) (stale bool) {
	if s.screen != nil {
		s.screen.Resize(size)
		_, _ = wire.Output{Stream: client}.Write(s.screen.Draw())
	}
	stale, s.stale = s.stale, false
	return stale
}

func (s *session) setSize(size wire.Size) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.terminal != nil {
		resized := *s.terminal
		resized.Size, s.terminal = size, &resized
	}
}

// latestSize returns what setSize was last given, or otherwise for a command with no terminal.
func (s *session) latestSize(otherwise wire.Size) wire.Size {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.terminal == nil {
		return otherwise
	}
	return s.terminal.Size
}

func (s *session) resize(size wire.Size) {
	s.setSize(size)
	s.drawing.Lock()
	defer s.drawing.Unlock()
	if s.screen != nil {
		s.screen.Resize(size)
	}
}

// feed passes on a client's input until it leaves.
func (s *session) feed(client *net.UnixConn) {
	for {
		kind, data, err := wire.ReadFrame(client, wire.MaxFrame)
		s.mu.Lock()
		guest := s.guest
		if err != nil && s.client == client {
			s.client = nil
		}
		s.inputEnd = s.inputEnd || err == nil && len(data) == 0
		s.mu.Unlock()
		if err != nil {
			return
		}
		if guest != nil {
			_ = wire.WriteFrame(guest, kind, data) // lost only if the machine is being replaced
		}
	}
}

// pump passes on the command's output until it ends, or its stream does.
func (s *session) pump(guest *wire.Stream) {
	defer guest.Close()
	s.mu.Lock()
	inputEnd := s.inputEnd
	s.mu.Unlock()
	if inputEnd {
		_ = wire.WriteFrame(guest, wire.Stdin, nil)
	}
	for {
		switch kind, data, err := wire.ReadFrame(guest, wire.MaxFrame); {
		case err != nil:
			return
		case kind == wire.Exit && len(data) == 1:
			s.end(int(data[0]))
			return
		default:
			s.show(kind, data)
		}
	}
}

func (s *session) show(kind wire.Kind, data []byte) {
	s.drawing.Lock()
	defer s.drawing.Unlock()
	s.mu.Lock()
	client := s.client
	if s.log != nil && (kind == wire.Stdout || kind == wire.Stderr) {
		_ = s.log.Write(kind, data) // a full disk costs the log, and not the command
	}
	s.mu.Unlock()
	if client != nil {
		_ = wire.WriteFrame(client, kind, data) // feed sees a client leave
	}
	if s.screen != nil && kind == wire.Stdout {
		s.screen.Write(data)
	}
}

// end reports the command's exit: to the supervisor first, since the client may stop the sandbox at once.
func (s *session) end(status int) {
	s.drawing.Lock()
	s.mu.Lock()
	client := s.client
	s.guest, s.client = nil, nil
	s.mu.Unlock()
	s.drawing.Unlock()
	s.ended(status)
	if client != nil {
		_ = wire.WriteFrame(client, wire.Exit, []byte{byte(status)})
	}
}

// save adds the terminal's size and picture to c. A client that is stuck costs the picture.
func (s *session) save(c command) *command {
	c.Screen = nil
	for range 100 {
		if s.drawing.TryLock() {
			if s.screen != nil && !s.stale {
				c.Screen = s.screen.Draw()
			}
			s.drawing.Unlock()
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c.Exec.Terminal = s.terminal
	return &c
}

func (s *session) close() {
	s.setClient(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log != nil {
		_ = s.log.Close()
		s.log = nil
	}
}
