package supervisor

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/share"
)

// takeCradle gives a new sandbox what its origin's cradle has, before its machine starts.
func (s *supervisor) takeCradle(o *Origin) error {
	spec := s.given
	if err := spec.Lasting.PinLike(spec.Dirs, spec.Name, o.Cradle); err != nil || !o.Warm {
		return err
	}
	seed, err := readSeed(spec.Dirs, o.Cradle)
	if err != nil {
		return err
	}
	if s.state.Gateway = seed.Gateway; o.Live {
		s.state.Command = seed.Command
		s.state.Command.Unattended = spec.Unattended
	}
	return copyMachine(spec, filepath.Join(spec.Dirs.Sandboxes(), o.Cradle, machineDir), s.folder.file(machineDir))
}

// layOut gives the sandbox's new receipt the files that its origin names.
func (in *instance) layOut() error {
	o := in.origin
	if o == nil {
		return nil
	}
	in.given.Folders, in.spec.Folders = slices.Clone(in.given.Folders), slices.Clone(in.spec.Folders)
	for i, f := range in.spec.Folders {
		var err error
		if !f.Plain && !f.ReadOnly {
			err = in.layFolder(o, f)
		} else if f.Plain && !f.Uncached {
			in.spec.Folders[i].Host, err = in.copyConversation(o.Talk, f.Host)
			in.given.Folders[i] = in.spec.Folders[i]
		}
		if err != nil {
			return fmt.Errorf("cannot show %s as it was: %w", f.Guest, err)
		}
	}
	return nil
}

func (in *instance) receiptOf(p *receipt.Point) (*receipt.Receipt, error) {
	return receipt.Open(filepath.Join(in.spec.Dirs.Receipts(), p.Receipt))
}

func (in *instance) layFolder(o *Origin, f share.Folder) error {
	var layer []held.Laid
	if o.Files != nil {
		source, err := in.receiptOf(o.Files)
		if err != nil {
			return err
		}
		rules, err := share.RulesApart(f, in.spec.Folders, private(in.spec.Dirs)...)
		if err != nil {
			return err
		}
		alone := f.Frozen != "" && source.Frozen.Equal(o.Frozen)
		l, err := source.Layer(f.Host, *o.Files, f.Files(), alone, rules)
		if err != nil {
			return err
		}
		layer, in.lost = l.Files, append(in.lost, l.Lost...)
	}
	if o.Own != nil {
		source, err := in.receiptOf(o.Own)
		if err != nil {
			return err
		}
		own, err := source.OwnFiles(source.Counterpart(f.Host, f.Guest), o.Own.Held)
		if err != nil {
			return err
		}
		layer = append(layer, own...)
	}
	r := in.receipt.Receipt()
	store, err := held.Open(r.Dir, f.Host)
	if err != nil {
		return err
	}
	content := r.Content()
	return errors.Join(store.Lay(content, layer), store.Close(), content.Close())
}

// setOut ends the first start of a sandbox that has an origin.
func (in *instance) setOut() {
	in.mu.Lock()
	c := in.state.Command
	if !in.machine.Resumed {
		c, in.state.Command = nil, nil
	}
	in.record.Detached = c != nil && c.Unattended
	in.mu.Unlock()
	if c != nil {
		in.rejoin(*c)
	}
	if len(in.lost) > 0 {
		in.machine.Notice = strings.TrimSpace(in.machine.Notice + "\n" + receipt.SayLost(in.lost))
	}
	in.origin = nil
}
