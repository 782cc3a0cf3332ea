package supervisor

import (
	"fmt"

	"github.com/jetable/jetable/internal/receipt"
)

func (s *supervisor) openReceipt() (err error) {
	if s.spec.Project == "" {
		return nil
	}
	header := receipt.Header{
		Sandbox: s.spec.Name, Project: s.spec.Project, Image: s.spec.Image, Isolation: "vm",
		Agent: s.spec.Agent, Review: s.spec.Folders[0].Review,
	}
	if s.receipt, err = receipt.Create(s.spec.Dirs.Receipts(), header); err != nil {
		return fmt.Errorf("cannot start a receipt: %w", err)
	}
	s.events, s.record.Receipt = s.receipt, s.receipt.ID()
	return nil
}
