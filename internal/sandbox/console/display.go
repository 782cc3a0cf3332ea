package console

import (
	"bytes"
	"io"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox/screen"
	"github.com/jetable/jetable/internal/wire"
)

const (
	noticeTime = 8 * time.Second
	// maxHeld is how much a command may print behind the menu. Then it waits.
	maxHeld = 32 << 20
)

// A display shares a terminal between a command, notices and the menu. It is given what a Guard has passed.
type display struct {
	to io.Writer
	// menu is held while that is open.
	menu sync.Mutex

	mu        sync.Mutex
	uncovered sync.Cond
	screen    *screen.Screen
	covered   bool
	closed    bool
	held      bytes.Buffer
	text      string // of the notice
	lift      []byte // takes it off the terminal, if it is on
	inTheWay  bool
	expiry    *time.Timer
}

func newDisplay(to io.Writer, size wire.Size) *display {
	d := &display{to: to, screen: screen.New(size, func([]byte) {})}
	d.uncovered.L = &d.mu
	d.screen.ForgetHistory()
	return d
}

func (d *display) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.covered && d.held.Len() > maxHeld {
		d.uncovered.Wait()
	}
	if d.covered {
		return d.held.Write(data)
	}
	return len(data), d.show(data)
}

// show writes under the notice. It is called with mu held.
func (d *display) show(data []byte) error {
	out := append(d.lift, data...)
	d.screen.Write(data)
	if d.lift = nil; d.text != "" {
		var draw []byte
		draw, d.lift, d.inTheWay = d.screen.Overlay(d.text)
		out = append(out, draw...)
	}
	if len(out) == 0 {
		return nil
	}
	_, err := d.to.Write(out)
	return err
}

// notice shows a line for a while, over the end of the command's last one.
func (d *display) notice(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.covered || d.closed {
		return
	}
	if d.expiry != nil {
		d.expiry.Stop()
	}
	if d.text = ""; text != "" {
		d.text, d.expiry = " jetable: "+printable.Line(text)+" ", time.AfterFunc(noticeTime, func() { d.notice("") })
	}
	_ = d.show(nil)
}

// keyed takes a notice off the line on which the user is typing. It does not wait for a terminal that is behind.
func (d *display) keyed() {
	if d == nil || !d.mu.TryLock() {
		return
	}
	defer d.mu.Unlock()
	if d.text != "" && d.inTheWay {
		d.text = ""
		_ = d.show(nil)
	}
}

func (d *display) resize(size wire.Size) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		d.screen.Resize(size)
	}
}

// cover gives the whole terminal to the menu, and then puts back the command's screen and what it has printed since.
func (d *display) cover(menu func() error) error {
	d.menu.Lock()
	defer d.menu.Unlock()
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		return io.EOF
	}
	d.text = ""
	_ = d.show(nil)
	d.covered = true
	_, _ = d.to.Write(d.screen.Leave())
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		_, _ = d.to.Write(d.screen.Return())
		_ = d.show(d.held.Bytes())
		d.covered, d.held = false, bytes.Buffer{}
		d.uncovered.Broadcast()
	}()
	return menu()
}

// close waits for the menu, whose context has ended, and takes the notice away.
func (d *display) close() {
	d.menu.Lock()
	defer d.menu.Unlock()
	d.notice("")
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	d.screen.Close()
}
