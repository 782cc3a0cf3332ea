package supervisor

import (
	"fmt"
	"os"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
)

// fork makes a stopped, kept sandbox that is a copy of parent, and returns the Spec that starts it.
func fork(parent Spec, from state, name string, take capture) (spec Spec, err error) {
	spec = parent.apart()
	spec.Name, spec.Keep, spec.Again, spec.Publish = name, true, true, nil
	spec.Lasting.Apart = true
	for i, shared := range spec.Folders {
		spec.Folders[i].Review = !shared.Plain
	}
	f, err := claim(spec.Dirs, name)
	if err != nil {
		return spec, err
	}
	holder := ""
	defer func() {
		if err == nil {
			f.release()
			return
		}
		_, _ = os.Remove(f.file(specFile)), os.RemoveAll(holder)
		f.remove()
		err = fmt.Errorf("cannot fork %s: %w", parent.Name, err)
	}()

	// With no machine id, it gets a new one. It keeps the names that its guest has looked up, and what was spent.
	s := state{Gateway: from.Gateway, Stay: from.Stay}
	if spec.Project != "" {
		w, err := receipt.Create(spec.Dirs.Receipts(), spec.receiptHeader())
		if err != nil {
			return spec, err
		}
		s.Receipt, holder = w.ID(), w.Dir()
		if err := w.Close(); err != nil {
			return spec, err
		}
	}
	if err := spec.Lasting.PinLike(spec.Dirs, name, parent.Name); err != nil {
		return spec, err
	}
	m, err := take(f.file(machineDir), holder)
	if err != nil {
		return spec, err
	}
	s.Command = m.Command
	r := spec.record()
	r.Stopped = time.Now()
	r.describe(s)
	if err := f.store(r, s); err != nil {
		return spec, err
	}
	return spec, f.keep(spec)
}
