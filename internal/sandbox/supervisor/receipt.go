package supervisor

import (
	"errors"
	"fmt"

	"github.com/jetable/jetable/internal/history/receipt"
)

func (in *instance) openReceipt() (err error) {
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

func (s Spec) receiptHeader() receipt.Header {
	return receipt.Header{
		Sandbox: s.Name, Project: s.Project, Subfolder: s.Subfolder, Image: s.Image, Isolation: string(s.Machine.Wall()),
		Agent: s.Agent, Review: len(s.Folders) > 0 && s.Folders[0].Review,
	}
}
