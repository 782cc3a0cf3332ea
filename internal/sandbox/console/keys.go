package console

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Prefix is Ctrl-], the key that is jetable's own.
const Prefix = ansi.GS

// These end a Companion's menu, as ErrDetached does.
var (
	// ErrGiveUp abandons the command.
	ErrGiveUp = errors.New("given up")
	// ErrPrefix sends it one Ctrl-].
	ErrPrefix = errors.New("the key is the command's")
)

// A Companion shares the terminal with a sandbox's own command.
type Companion interface {
	// Watch gives the lines to show beside the command, until ctx ends.
	Watch(ctx context.Context, notice func(string))
	// Menu has the terminal after Ctrl-], until it returns.
	Menu(ctx context.Context, page *Page) error
	// Take is called at the moment of a paste. It returns nil, or what hands something over and then gives the text to paste instead.
	Take(ctx context.Context, p Paste) func() string
}

// A Paste is the user's keystroke.
type Paste struct {
	// Text is empty for Ctrl-V, and when the clipboard holds none.
	Text   string
	Notice func(string)
}

// keys passes on what is typed, but for what is meant for jetable.
type keys struct {
	typed <-chan token
	// companion and display are nil for a command with no menu. Ctrl-] is then passed on at once, and only Q counts after it.
	companion Companion
	display   *display
	// leave gets ErrDetached or ErrGiveUp. interrupt is told of each Ctrl-C, which is passed on too.
	leave     func(error)
	interrupt func()
}

// reader returns the command's input. The user's keys are seen while the guest takes none, even behind a long paste.
func (k keys) reader(ctx context.Context) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { _ = w.Close() })
	queue := make(chan func() string, 4096)
	go func() {
		defer close(queue)
		k.scan(ctx, queue)
	}()
	go func() {
		defer w.Close()
		for next := range queue {
			_, _ = io.WriteString(w, next()) // it fails only when ctx has ended
		}
	}()
	return r
}

func (k keys) scan(ctx context.Context, queue chan<- func() string) {
	var plain strings.Builder
	flush := func() {
		if text := plain.String(); text != "" {
			queue <- func() string { return text }
			plain.Reset()
		}
	}
	defer flush()
	prefixed := false
	for t := range k.typed {
		switch {
		case t.key == Prefix && k.companion != nil:
			flush()
			page := &Page{typed: k.typed}
			err := k.display.cover(func() error { return k.companion.Menu(ctx, page) })
			if k.display.notice(page.Notice); errors.Is(err, ErrDetached) || errors.Is(err, ErrGiveUp) {
				k.leave(err)
				return
			} else if !errors.Is(err, ErrPrefix) {
				continue
			}
			t.more = false // the menu has taken that
		case t.key == 'Q' && prefixed:
			k.leave(ErrGiveUp)
			return
		case t.key == ansi.ETX:
			k.interrupt()
		case k.companion != nil && (t.paste || t.key == ansi.SYN):
			if hand := k.companion.Take(ctx, k.paste(t)); hand != nil {
				flush()
				queue <- func() string { return pasteStart + hand() + pasteEnd }
				continue
			}
		}
		if t.key != 0 {
			k.display.keyed()
			prefixed = t.key == Prefix && k.companion == nil
		}
		if plain.Write(t.raw); len(k.typed) == 0 && !t.more || plain.Len() >= maxPaste {
			flush()
		}
	}
}

func (k keys) paste(t token) Paste {
	p := Paste{Notice: k.display.notice}
	if t.paste {
		p.Text = string(t.raw[len(pasteStart) : len(t.raw)-len(pasteEnd)])
	}
	return p
}
