package console

import (
	"bytes"
	"context"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

const (
	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
	// An escape is the key if nothing follows it soon. The rest of a longer sequence may take longer.
	escapeWait, sequenceWait = 25 * time.Millisecond, time.Second
	// maxPaste is how much is gathered of a paste or a reply. Paths are shorter.
	maxPaste = 64 << 10
)

// A token is one thing that the terminal has sent. Only a key is the user's
// choice: the guest can make the terminal reply, and has a say in what is pasted.
type token struct {
	raw []byte
	// key is the character of a key that was pressed, with Ctrl as in ASCII. It is 0 for all else.
	key rune
	// paste is set for a whole one, and unsure for a sequence that broke off.
	paste, unsure bool
	// more says that another key came with it. An agent tells a paste that is not marked from typing by that.
	more bool
}

// tokens reads what a terminal sends, until ctx ends. It reads ahead, whether or not anyone keeps up.
// A reply that has the clipboard in it is dropped: a pipeline may have let a question past the guard.
func tokens(ctx context.Context, from io.Reader) <-chan token {
	reads, out := make(chan []byte), make(chan token, 256)
	go func() {
		defer close(reads)
		for buffer := make([]byte, 4096); ; {
			n, err := from.Read(buffer)
			select {
			case reads <- bytes.Clone(buffer[:n]):
			case <-ctx.Done():
				return
			}
			if err != nil {
				return
			}
		}
	}()
	s := splitter{emit: func(t token) {
		select {
		case out <- t:
		case <-ctx.Done():
		}
	}}
	go func() {
		defer close(out)
		for {
			var late <-chan time.Time
			if n := len(s.pending); n > 2 || s.inside != "" {
				late = time.After(sequenceWait)
			} else if n > 0 {
				late = time.After(escapeWait)
			}
			select {
			case data, open := <-reads:
				if s.feed(data); !open {
					s.giveUp()
					return
				}
			case <-late:
				s.giveUp()
			}
		}
	}()
	return out
}

// A splitter cuts bytes into tokens.
type splitter struct {
	emit    func(token)
	pending []byte
	// inside is the start of a paste or a reply that was too long to gather, until it ends.
	inside string
}

func (s *splitter) feed(data []byte) {
	for s.pending = append(s.pending, data...); len(s.pending) > 0; {
		whole := s.pending
		if s.inside != "" {
			whole = append([]byte(s.inside), whole...)
		}
		n := length(whole)
		if n == 0 && len(s.pending) <= maxPaste {
			return
		}
		t, start := token{}, string(whole[:min(len(whole), len(pasteStart))])
		if n == 0 {
			n = len(whole) - len(pasteEnd) // which may have begun
		} else if start = ""; s.inside == "" {
			t = classify(whole[:n])
		}
		t.raw, s.pending, s.inside = whole[len(s.inside):n], whole[n:], start
		if t.more = len(s.pending) > 0 && s.pending[0] != ansi.ESC; !hasClipboard(whole) {
			s.emit(t)
		}
	}
}

// giveUp stops waiting for the rest of a sequence.
func (s *splitter) giveUp() {
	switch {
	case hasClipboard([]byte(s.inside)) || hasClipboard(s.pending):
	case len(s.pending) == 1 && s.inside == "":
		s.emit(token{raw: s.pending, key: ansi.ESC})
	case len(s.pending) > 0:
		s.emit(token{raw: s.pending, unsure: true})
	}
	s.inside, s.pending = "", nil
}

func hasClipboard(reply []byte) bool {
	return bytes.HasPrefix(reply, []byte("\x1b]52;")) || bytes.HasPrefix(reply, []byte("\x1b]5522"))
}

// length returns that of the first token, or 0 if its end is yet to come.
func length(b []byte) int {
	after := func(end string) int {
		if i := bytes.Index(b[2:], []byte(end)); i >= 0 {
			return 2 + i + len(end)
		}
		return 0
	}
	whole := func(n int) int {
		if len(b) < n {
			return 0
		}
		return n
	}
	switch {
	case b[0] != ansi.ESC:
		return 1
	case len(b) == 1:
		return 0
	case b[1] < ' ':
		return 1
	case bytes.HasPrefix(b, []byte(pasteStart)):
		return after(pasteEnd)
	case bytes.HasPrefix(b, []byte("\x1b[M")): // the mouse's place, as three characters
		return whole(6)
	case b[1] == '[':
		if i := bytes.IndexFunc(b[2:], func(r rune) bool { return r < ' ' || r > '?' }); i >= 0 {
			return 2 + i + 1
		}
		return 0
	case b[1] == 'O':
		return whole(3)
	case !strings.ContainsRune("]P_^X", rune(b[1])):
		return 2
	}
	if bell, end := after("\a"), after("\x1b\\"); b[1] == ']' && bell > 0 && (end == 0 || bell < end) {
		return bell
	}
	return after("\x1b\\")
}

func classify(raw []byte) token {
	if len(raw) == 1 {
		return token{key: rune(raw[0])}
	}
	return token{paste: bytes.HasPrefix(raw, []byte(pasteStart)), key: encodedKey(string(raw))}
}

// encodedKey reads kitty's CODE;MODIFIERS u, and xterm's 27;MODIFIERS;CODE ~, which programs may ask a terminal for.
func encodedKey(sequence string) rune {
	const shift, control, locks, release = 1, 4, 64 | 128, "3"
	body, ok := strings.CutPrefix(sequence[:len(sequence)-1], "\x1b[")
	fields := append(strings.Split(body, ";"), "1", "")
	switch final := sequence[len(sequence)-1]; {
	case ok && final == '~' && fields[0] == "27" && len(fields) == 5:
		fields[0] = fields[2]
	case !ok || final != 'u':
		return 0
	}
	number, _, _ := strings.Cut(fields[0], ":")
	held, event, _ := strings.Cut(fields[1], ":")
	code, err := strconv.ParseUint(number, 10, 7)
	modifiers, _ := strconv.Atoi(held)
	switch modifiers = max(0, modifiers-1) &^ locks; {
	case err != nil || event == release:
		return 0
	case modifiers == control && code >= '@':
		return rune(code & 0x1f)
	case modifiers == shift:
		return rune(strings.ToUpper(string(rune(code)))[0])
	case modifiers == 0:
		return rune(code)
	}
	return 0
}
