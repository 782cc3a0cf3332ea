package vm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/wall/pages"
	"github.com/jetable/jetable/internal/wall/qemu"
)

// An origin is the saved memory that a machine starts with. If it has neither base nor index, that is all in the state.
type origin struct {
	state *os.File
	// base is a file for many machines to map. If it is not exact, it only has many of the same pages.
	base     *os.File
	exact    bool
	unpacked *unpacked
	// index is the path of the memory as pages, or empty.
	index string
	// template names the one that the machine comes from, or is empty.
	template string
	// mustView refuses to map a base where the result cannot be read from outside.
	mustView bool

	// See Machine.mapped.
	asked    bool
	mapped   *pages.Mapped
	preamble []byte
}

// load starts a machine from the memory in saved, and calls then while it is still stopped.
//
// The machine maps a base privately, and so shares each page until it writes to it. Where the result could
// not be read from outside, one that is often copied gets a file of its own, which is a copy of the base.
// So does a PC, whose video memory changes, and is not among what SaveDevices writes.
func load(ctx context.Context, plan Plan, saved string, config qemu.Config, oftenCopied bool, then func(*Machine) error) (m *Machine, err error) {
	for _, shared := range []bool{config.PC == nil && (qemu.Shares() || !oftenCopied), false} {
		o := &origin{mustView: oftenCopied}
		if err = o.open(ctx, plan, saved, shared); err == nil {
			m, err = o.start(ctx, plan, config, shared, then)
		}
		if closeAfter(m, o.close); !errors.Is(err, qemu.ErrOpaque) {
			break
		}
	}
	return m, err
}

func (o *origin) open(ctx context.Context, plan Plan, saved string, shared bool) (err error) {
	if o.state, err = os.Open(filepath.Join(saved, stateFile)); err != nil {
		return err
	}
	if saved == plan.Template {
		o.template = filepath.Base(saved)
	} else if header, _ := readHeader(saved); header.Template != "" {
		o.template = filepath.Base(header.Template)
	}
	if o.base, err = openRAM(saved, plan.Memory); !errors.Is(err, fs.ErrNotExist) || saved == plan.Template {
		o.exact = true
		return err
	}
	index := filepath.Join(saved, pagesFile)
	if _, err := os.Stat(index); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	o.index = index
	if o.unpacked, o.base = joinUnpacked(ctx, saved, plan.Memory); o.base != nil {
		o.exact = true
		return nil
	}
	if size, _, err := pages.Measure(index); err != nil {
		return err
	} else if size != plan.Memory {
		return errDamaged
	}
	if shared && o.template != "" {
		o.base, _ = openRAM(templatePath(plan.Dirs.Templates(), o.template), plan.Memory) // or it has gone
	}
	return nil
}

func openRAM(dir string, size int64) (*os.File, error) {
	f, err := os.Open(filepath.Join(dir, ramFile))
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || info.Size() != size {
		return nil, errors.Join(errDamaged, f.Close())
	}
	return f, nil
}

func (o *origin) close() {
	_, _ = o.state.Close(), o.base.Close()
	o.unpacked.leave()
}

func (o *origin) start(ctx context.Context, plan Plan, config qemu.Config, shared bool, then func(*Machine) error) (m *Machine, err error) {
	if o.base != nil && shared {
		config.BaseRAM = o.base
	} else if o.base != nil || o.index != "" {
		if config.OwnRAM, err = newRAM(plan, filepath.Dir(config.Disks[len(config.Disks)-1]), o.base); err != nil {
			return nil, err
		}
		defer func() { closeAfter(m, func() { _ = config.OwnRAM.Close() }) }()
	}
	config.Board, config.Incoming = qemu.BoardOf(o.state), true
	return launch(plan, config, func(m *Machine) error {
		m.origin, o.asked = o, false
		if o.mustView && config.BaseRAM != nil && m.Shielded() {
			return qemu.ErrOpaque
		}
		if err := m.fillRAM(ctx); err != nil { // while QEMU starts, which does not touch the memory
			return err
		}
		if err := m.Load(io.NewSectionReader(o.state, 0, math.MaxInt64)); err != nil {
			return err
		}
		return then(m)
	})
}

// fillRAM adds what the base lacks, and lets the next save start from the pages that there are.
func (m *Machine) fillRAM(ctx context.Context) error {
	o := m.origin
	if o.index == "" {
		return nil
	}
	if err := m.past.open(m.plan.Image.Dir); err != nil {
		return err
	}
	o.unpacked.nameIn(m.past.work.Path)
	switch {
	case o.base == nil:
		return m.past.ram.Load(ctx, o.index, m.config.OwnRAM)
	case m.config.OwnRAM != nil:
		return m.past.ram.Load(ctx, o.index, nowhere{})
	case o.exact:
		return m.past.ram.Adopt(o.index)
	case m.mapped() == nil:
		return qemu.ErrOpaque
	}
	return m.past.ram.LoadMapped(ctx, o.index, o.mapped)
}

type nowhere struct{}

func (nowhere) WriteAt(data []byte, _ int64) (int, error) { return len(data), nil }

// mapped returns the memory of a machine that maps a base, or nil if only QEMU can read that.
func (m *Machine) mapped() *pages.Mapped {
	if o := m.origin; !o.asked && m.config.BaseRAM != nil {
		o.asked = true
		view, err := m.View()
		if err == nil {
			o.preamble, err = qemu.Preamble(o.state)
		}
		if err == nil {
			o.mapped = pages.Map(view, o.base, m.plan.Memory)
		}
	}
	return m.origin.mapped
}

// closeAfter frees a machine's memory when it has ended, or at once if m is nil.
func closeAfter(m *Machine, free func()) {
	if m == nil {
		free()
		return
	}
	go func() {
		<-m.Done()
		m.past.close()
		free()
	}()
}

// newRAM returns a file with no name to hold a machine's memory. It starts as a copy of from, unless that is nil.
func newRAM(plan Plan, dir string, from *os.File) (*os.File, error) {
	f, err := namelessFile(dir, from)
	if err == nil {
		err = f.Truncate(plan.Memory)
	}
	if err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("cannot make the machine's memory: %w", err)
	}
	return f, nil
}
