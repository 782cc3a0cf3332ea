package menu

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jetable/jetable/internal/host/desktop"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/wire"
)

// A gift is one image or file. One that the guest has already has only its Path.
type gift struct {
	wire.Gift
	data []byte
}

// Take implements console.Companion. A terminal pastes the path of a file that is dropped on it, and
// an agent attaches the image at a path that is pasted. So the guest gets a copy, and the agent its path.
func (m *Menu) Take(ctx context.Context, p console.Paste) func() string {
	if m.sandbox.Record().Agent == "" {
		return nil
	}
	var gifts []gift
	if p.Text == "" {
		image, extension := m.desktop.Image(ctx)
		if image == nil {
			return nil
		}
		gifts = []gift{newGift("clipboard", "image"+extension, image)}
	}
	for _, file := range desktop.Dropped(p.Text) {
		g, err := m.read(file)
		if err != nil {
			p.Notice(fmt.Sprintf("%s was not handed over: %v; `jetable cp` copies it", filepath.Base(file), err))
			return nil
		}
		gifts = append(gifts, g)
	}
	if !slices.ContainsFunc(gifts, func(g gift) bool { return g.From != g.Path }) {
		return nil
	}
	return func() string {
		var paths, names []string
		for _, g := range gifts {
			if hostpath.Within(wire.GiftDir, g.Path) {
				names = append(names, filepath.Base(g.From))
			}
			if err := m.send(ctx, g); err != nil {
				p.Notice("cannot hand it over: " + err.Error())
				return p.Text
			}
			paths = append(paths, strings.ReplaceAll(g.Path, " ", `\ `))
		}
		if p.Text != "" && len(names) > 0 {
			p.Notice("handed over " + strings.Join(names, ", "))
		}
		return strings.Join(paths, " ") + p.Text[len(strings.TrimRight(p.Text, " ")):]
	}
}

func newGift(from, name string, data []byte) gift {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '_' {
			return r
		}
		return '-' // so that no agent needs it quoted
	}, name)
	return gift{wire.Gift{From: from, Path: path.Join(wire.GiftDir, strings.ToLower(rand.Text()[:6]), name), Size: int64(len(data))}, data}
}

// read takes a file that the user has dropped. It refuses where the path may have been the guest's idea.
func (m *Menu) read(file string) (gift, error) {
	file = filepath.Clean(file)
	for dir := file; dir != "/"; dir = filepath.Dir(dir) { // the share has it, under its own rules
		if i := slices.Index(m.desktop.Shared, hostpath.Resolved(dir)); i >= 0 && !hostpath.LeadsThrough(m.desktop.Shared, filepath.Dir(dir)) {
			return gift{Gift: wire.Gift{From: file, Path: m.desktop.Shared[i] + strings.TrimPrefix(file, dir)}}, nil
		}
	}
	target := hostpath.Resolved(file)
	isSettings := func(path string) bool {
		rest, inHome := hostpath.Under(hostpath.Resolved(os.Getenv("HOME")), path)
		return hostpath.HoldsKeys(path) || strings.HasPrefix(filepath.Base(path), ".") || inHome && strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, ".cache/")
	}
	switch link, _ := os.Readlink(file); {
	case link != "" || hostpath.LeadsThrough(m.desktop.Shared, file):
		return gift{}, errors.New("a sandbox may have made that link")
	case isSettings(file) || isSettings(target) || hostpath.LeadsThrough([]string{m.dirs.Config, m.dirs.Data, m.dirs.State}, file):
		return gift{}, errors.New("it may hold keys")
	}
	data, err := textfile.Read(target, desktop.MaxImage)
	if err != nil {
		return gift{}, fmt.Errorf("it cannot be read, or is over %d MiB", desktop.MaxImage>>20)
	}
	return newGift(file, filepath.Base(file), data), nil
}

func (m *Menu) send(ctx context.Context, g gift) error {
	if !hostpath.Within(wire.GiftDir, g.Path) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	store := wire.Exec{Args: []string{"/bin/sh", "-c", `mkdir -p "${0%/*}" && cat >"$0"`, g.Path}, Dir: "/", Gift: &g.Gift}
	status, err := sandbox.Run(ctx, m.sandbox, sandbox.Command{Exec: store, Stdin: bytes.NewReader(g.data)})
	if err == nil && status != 0 {
		err = errors.New("the sandbox could not store it")
	}
	return err
}
