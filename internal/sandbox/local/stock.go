package local

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/meter"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
)

// A stock is what sandboxes start from: another's past, or for a race, the folders as they are now.
type stock struct {
	host   Host
	cradle *supervisor.Cradle
	// shared says that it is a race's, and frozen when that copied the folders, if it did.
	shared bool
	frozen time.Time

	// source is nil unless the settings name one. seed is nil unless its sandbox still exists.
	source      *receipt.Receipt
	files, talk receipt.Point
	seed        *supervisor.Seed
}

// Hold implements sandbox.Brancher.
func (h Host) Hold(ctx context.Context, name string, r sandbox.Request) (sandbox.Stock, error) {
	request := h.request(r)
	folders, err := request.ConfirmFolders()
	if err != nil {
		return nil, err
	}
	k, err := h.hold(ctx, name, r)
	if err != nil {
		return nil, err
	}
	if k.shared = true; r.Forwarded == nil { // on a server each has a copy of its own
		k.frozen = time.Now()
		if err := k.cradle.Freeze(folders); err != nil {
			k.Close()
			return nil, err
		}
	}
	return k, nil
}

func (h Host) hold(ctx context.Context, name string, r sandbox.Request) (k *stock, err error) {
	k = &stock{host: h}
	if k.cradle, err = supervisor.NewCradle(h.Dirs, name); err != nil {
		return nil, err
	}
	if r.Settings.From.ID != "" {
		if err := k.find(ctx, r); err != nil {
			k.Close()
			return nil, err
		}
	}
	return k, nil
}

// Past returns the receipt and the point that the settings start from.
func (h Host) Past(ctx context.Context, s settings.Settings) (*receipt.Receipt, receipt.Point, error) {
	source, err := receipt.Find(h.Dirs.Receipts(), s.From.ID)
	if err != nil {
		return nil, receipt.Point{}, err
	}
	turn := receipt.AsLeft
	if s.From.AtTurn {
		turn = s.From.Turn
	}
	point, err := h.pointOf(ctx, source, turn)
	return source, point, err
}

func (h Host) pointOf(ctx context.Context, r *receipt.Receipt, turn int) (receipt.Point, error) {
	return r.PointAt(turn, func() { _ = h.Fetch(ctx, r, nil) })
}

// find looks up the source, and asks its sandbox for what the record lacks.
func (k *stock) find(ctx context.Context, r sandbox.Request) (err error) {
	if k.source, k.files, err = k.host.Past(ctx, r.Settings); err != nil {
		return err
	}
	k.talk = k.files
	s, state := k.host.sandboxOf(ctx, k.source)
	if s == nil {
		return nil
	}
	turns, err := k.source.Turns()
	if err != nil {
		return err
	}
	last := len(turns) - 1
	b := supervisor.Branch{Cradle: k.cradle.Name, Turn: k.files.Turn, Machine: r.WithAgent}
	if b.Turn == receipt.AsLeft || b.Turn == last {
		if moved, err := k.source.MovedOn(k.source.PointOf(last, turns[last].End)); err == nil && !moved {
			b.Turn = last
			if k.talk, err = k.host.pointOf(ctx, k.source, receipt.AsLeft); err != nil { // the agent may have stored more since
				return err
			}
		}
	}
	if r.Trial { // those of a bisection differ only in the project's files
		b.Turn = receipt.AsLeft
	}
	if state == sandbox.Running {
		err = s.control().Call(ctx, supervisor.Request{Branch: &b})
	} else {
		err = supervisor.BranchStopped(k.host.Dirs, s.record.Name, b)
	}
	if err != nil && !k.source.Running() && !s.IsKept() { // it has just ended
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot start from %s: %w", k.source.Sandbox, err)
	}
	seed, err := k.cradle.Seed()
	k.seed = &seed
	return err
}

// Plan implements sandbox.Stock.
func (k *stock) Plan(ctx context.Context, r sandbox.Request) (sandbox.Plan, error) {
	return k.host.plan(ctx, r, k)
}

// Trial implements sandbox.Stock.
func (k *stock) Trial(ctx context.Context, r sandbox.Request, of *receipt.Receipt) (plan sandbox.Plan, at receipt.Point, err error) {
	r.WithAgent, r.Trial = false, true
	if r.Forwarded != nil { // the agent's keys came with the user's secrets
		r.Forwarded = new(*r.Forwarded)
		r.Forwarded.Secrets = slices.DeleteFunc(slices.Clone(r.Forwarded.Secrets), func(sent gateway.Secret) bool {
			return !slices.ContainsFunc(r.Settings.Secrets, func(s settings.Secret) bool { return s.Name == sent.Name })
		})
	}
	p, err := k.host.prepare(ctx, r, k)
	if err != nil {
		return plan, at, err
	} else if of == nil {
		return p.public(), at, nil
	}
	at, err = k.host.pointOf(ctx, of, receipt.AsLeft)
	p.Spec.Origin.Files, p.Spec.Origin.Source, p.Spec.Origin.SourceTurn = &at, of.ID, nil
	for i, f := range p.Spec.Folders {
		p.Spec.Folders[i].Review = !f.Plain
	}
	return p.public(), at, err
}

// Spent implements sandbox.Stock.
func (k *stock) Spent() meter.Spent { return meter.Pooled(k.cradle.Pool()) }

// Close implements sandbox.Stock.
func (k *stock) Close() { k.cradle.Close() }
