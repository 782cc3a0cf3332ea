package supervisor

import (
	"errors"
	"fmt"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/wire"
)

func (in *instance) openReceipt() (err error) {
	if l := in.spec.Lease; l != nil && l.Receipts != "" {
		return in.openLeased(l.Receipts)
	}
	if in.spec.Project == "" {
		return nil
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.state.Receipt != "" {
		in.receipt, err = receipt.Reopen(in.spec.Dirs.Receipts(), in.state.Receipt)
	}
	reopened := in.receipt != nil
	if in.state.Receipt == "" || errors.Is(err, receipt.ErrNotFound) {
		in.receipt, err = receipt.Create(in.spec.Dirs.Receipts(), in.spec.receiptHeader())
	}
	if err != nil {
		in.receipt = nil
		return fmt.Errorf("cannot start a receipt: %w", err)
	}
	in.events, in.state.Receipt = in.receipt, in.receipt.ID()
	if reopened {
		return in.countTurns()
	}
	return nil
}

func (in *instance) openLeased(root string) (err error) {
	if earlier, _ := receipt.List(root); len(earlier) > 0 {
		in.leased, err = receipt.Reopen(root, earlier[0].ID)
	} else {
		in.leased, err = receipt.Create(root, in.spec.receiptHeader())
	}
	if err != nil {
		in.leased = nil
		return fmt.Errorf("cannot start a receipt: %w", err)
	}
	in.events = in.leased
	return nil
}

// recordCommand leaves a server's own chores out of its client's receipt.
func (in *instance) recordCommand(e wire.Exec) {
	if len(e.Args) > 0 && (!e.Chore || in.leased == nil) {
		in.events.Record(event.Event{Command: &event.Command{Args: e.Args}})
	}
}

func (s Spec) receiptHeader() receipt.Header {
	var descent receipt.Descent
	if s.Origin != nil {
		descent = s.Origin.Descent
	}
	return receipt.Header{
		Sandbox: s.Name, Project: s.Project, Subfolder: s.Subfolder, Image: s.Image, Isolation: string(s.Machine.Wall()),
		Agent: s.Agent, Review: len(s.Folders) > 0 && s.Folders[0].Review, Descent: descent,
	}
}
