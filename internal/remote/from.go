package remote

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/local"
)

// With --from, a folder is sent as the source saw it. What of that is a change is held here from
// the start, as if it had been fetched. The server adds only the machine and the conversation, if it has them.

// descend finds what lies over each of the plan's folders.
func (p *plan) descend(ctx context.Context, h *Host, r sandbox.Request) error {
	source, at, err := local.Host{User: h.User}.Past(ctx, r.Settings)
	if err != nil {
		return err
	} else if err := source.CheckProject(r.Settings.Project); err != nil {
		return err
	}
	if p.header.Source = source.ID; at.Turn != receipt.AsLeft {
		p.header.SourceTurn = new(at.Turn)
	}
	if theirs, err := Of(source); source.On == h.name && err == nil && !theirs.Done {
		p.start.From = &link.From{Task: theirs.ID, Turn: at.Turn}
		if r.Trial {
			p.start.From.Turn = receipt.AsLeft
		}
	}
	p.layers = map[string][]held.Laid{}
	for _, f := range p.task.Folders {
		rules, err := p.task.rules(f)
		if err != nil {
			return err
		}
		layer, err := source.Layer(f.Host, at, f.Host, false, rules)
		if err != nil {
			return err
		}
		if p.layers[f.Host] = layer.Files; len(layer.Lost) > 0 {
			h.Say(receipt.SayLost(layer.Lost))
		}
	}
	return nil
}

// overlay returns a folder's listing with a layer over it, and how to open its files. scratch is a folder that it may use.
func overlay(l listing.Listing, layer []held.Laid, folder *nofollow.Folder, scratch string) (listing.Listing, func(string) (*os.File, error), error) {
	changes, versions := listing.Listing{}, map[string]journal.Version{}
	for _, laid := range layer {
		e, err := listing.OfVersion(laid.Path, laid.Version)
		if err != nil {
			return nil, nil, err
		}
		changes[laid.Path], versions[laid.Path] = e, laid.Version
	}
	l = l.With(changes)
	maps.DeleteFunc(l, func(name string, _ listing.Entry) bool {
		for dir := path.Dir(name); dir != "." && len(layer) > 0; dir = path.Dir(dir) {
			if v, laid := versions[dir]; laid && !v.IsDir() {
				return true
			}
		}
		return false
	})
	return l, func(name string) (*os.File, error) {
		v, laid := versions[name]
		if !laid {
			return folder.OpenFile(name, os.O_RDONLY)
		}
		spool, err := os.CreateTemp(scratch, "sending-")
		if err != nil {
			return nil, err
		}
		err = errors.Join(v.CopyTo(spool), spool.Chmod(v.Mode.Perm()), os.Chtimes(spool.Name(), v.ModTime, v.ModTime), os.Remove(spool.Name()))
		if _, seekErr := spool.Seek(0, 0); err != nil || seekErr != nil {
			return nil, errors.Join(err, seekErr, spool.Close())
		}
		return spool, nil
	}, nil
}

// holdLayer makes a layer's changes the first of a new task's.
func (t *Task) holdLayer(folder string, layer []held.Laid) (err error) {
	store := t.Receipt.Content()
	defer store.Close()
	h := &holder{in: &intake{store: store}}
	if h.store, err = held.Open(t.Receipt.Dir, folder); err != nil {
		return err
	}
	defer h.store.Close()
	defer h.discard()
	for _, l := range layer {
		holding := journal.Holding{Base: held.Keep(store, l.Base).Version(store), Ino: l.Ino}
		h.entries = append(h.entries, &journal.Entry{Path: l.Path, Before: holding.Base, After: l.Version, Held: &holding, Origin: journal.Origin{Made: 1}})
		if l.Given() {
			continue
		}
		edits, err := h.store.Put(l.Path, l.Version, holding, map[uint64]uint64{})
		if h.edits = append(h.edits, edits...); err != nil {
			return err
		}
	}
	if len(h.entries) == 0 {
		return nil
	}
	return h.commit(t.Receipt, folder)
}
