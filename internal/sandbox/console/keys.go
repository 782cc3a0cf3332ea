package console

import (
	"bytes"
	"context"
	"io"
	"regexp"
	"sync"
)

// Programs may ask a terminal for kitty's or xterm's encoding of keys, and for
// their releases. The groups are Ctrl-], d, Q, Ctrl-C, and what is no key press.
var keyPattern = sync.OnceValue(func() *regexp.Regexp {
	const press, control = `(?::[12])?`, `(?::\d*)*;(?:5|69|133|197)`
	return regexp.MustCompile(`^(?:(\x1d|\x1b\[93` + control + press + `u|\x1b\[27;5;93~)` +
		`|([dD\x04]|\x1b\[100(?::\d*)*(?:;\d+` + press + `(?:;\d+)?)?u)` +
		`|(Q|\x1b\[113(?::\d*)*;(?:2|65|130|193)` + press + `(?:;\d+)?u|\x1b\[27;2;81~)` +
		`|(\x03|\x1b\[99` + control + press + `u|\x1b\[27;5;99~)` +
		`|(\x1b\[[\d:]+;\d+:3u|\x1b\[574[45]\d[\d:;]*u))`)
})

// The groups of keyPattern.
const (
	keyPrefix = 1 + iota
	keyDetach
	keyQuit
	keyInterrupt
	keyNone
)

// keys passes on what is typed, up to Ctrl-] and then d or Q.
type keys struct {
	from io.Reader
	// detach is nil for a command that cannot be left. Ctrl-] is then passed on
	// at once. Otherwise it waits for the next key, and twice is one Ctrl-].
	detach, quit func()
	// interrupt is told of each Ctrl-C, which is passed on too.
	interrupt func()

	prefixed bool
	held     []byte
	ready    bytes.Buffer
	leave    func()
}

func (k *keys) Read(p []byte) (int, error) {
	for k.ready.Len() == 0 {
		if k.leave != nil {
			k.leave()
			return 0, io.EOF
		}
		n, err := k.from.Read(p)
		if k.scan(p[:n]); err != nil && k.ready.Len() == 0 {
			return 0, err
		}
	}
	return k.ready.Read(p)
}

func (k *keys) scan(typed []byte) {
	for len(typed) > 0 && k.leave == nil {
		key, match := typed[:1], [][]byte(nil)
		if k.prefixed || key[0] == 0x1d || key[0] == 0x1b || key[0] == 0x03 {
			match = keyPattern().FindSubmatch(typed)
		}
		if match == nil {
			match = [][]byte{key, keyNone: nil}
		}
		key, typed = match[0], typed[len(match[0]):]
		if match[keyInterrupt] != nil {
			k.interrupt()
		}
		switch {
		case match[keyPrefix] != nil && k.detach == nil:
			k.prefixed = true
			k.ready.Write(key)
		case match[keyPrefix] != nil && !k.prefixed:
			k.prefixed, k.held = true, bytes.Clone(key)
		case match[keyDetach] != nil && k.prefixed && k.detach != nil:
			k.leave = k.detach
		case match[keyQuit] != nil && k.prefixed:
			k.leave = k.quit
		case match[keyNone] != nil:
			k.ready.Write(key)
		default:
			if match[keyPrefix] == nil {
				k.ready.Write(k.held)
			}
			k.ready.Write(key)
			k.prefixed, k.held = false, nil
		}
	}
}

// readAhead reads from, until ctx ends, whether or not its own reader keeps up.
// So the user's keys are seen while the guest takes no input, even behind a long paste.
func readAhead(ctx context.Context, from io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { _ = w.Close() })
	reads := make(chan []byte, 4096)
	go func() {
		defer close(reads)
		buffer := make([]byte, 4096)
		for ctx.Err() == nil {
			n, err := from.Read(buffer)
			if reads <- bytes.Clone(buffer[:n]); err != nil {
				return
			}
		}
	}()
	go func() {
		defer w.Close()
		for data := range reads {
			_, _ = w.Write(data) // it fails only when ctx has ended
		}
	}()
	return r
}
