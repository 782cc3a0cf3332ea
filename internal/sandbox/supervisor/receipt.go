package supervisor

import (
	"errors"
	"fmt"

	"github.com/jetable/jetable/internal/history/receipt"
)

func (s *supervisor) openReceipt() (err error) {
	if s.spec.Project == "" {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Receipt != "" {
		s.receipt, err = receipt.Reopen(s.spec.Dirs.Receipts(), s.state.Receipt)
	}
	if s.state.Receipt == "" || errors.Is(err, receipt.ErrNotFound) {
		s.receipt, err = receipt.Create(s.spec.Dirs.Receipts(), s.spec.receiptHeader())
	}
	if err != nil {
		s.receipt = nil
		return fmt.Errorf("cannot start a receipt: %w", err)
	}
	s.events, s.state.Receipt = s.receipt, s.receipt.ID()
	return nil
}

func (s Spec) receiptHeader() receipt.Header {
	return receipt.Header{
		Sandbox: s.Name, Project: s.Project, Image: s.Image, Isolation: s.Isolation(),
		Agent: s.Agent, Review: len(s.Folders) > 0 && s.Folders[0].Review,
	}
}
