package supervisor

import (
	"fmt"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/share"
)

func (in *instance) openShare() (err error) {
	var r *receipt.Receipt
	if len(in.spec.Folders) > 0 {
		r = in.receipt.Receipt()
	} else if !in.spec.Machine.AwaitsShare {
		return nil
	}
	in.share, err = share.New(share.Config{
		Folders: in.spec.Folders, Receipt: r, UID: in.spec.Machine.UID, GID: in.spec.Machine.GID, Events: in.events,
		Keep:    in.spec.Keep,
		Private: []string{in.spec.Dirs.Config, in.spec.Dirs.Data, in.spec.Dirs.State},
	})
	if err != nil {
		return err
	}
	if err := in.share.Borrow(); err != nil {
		return fmt.Errorf("cannot show the sandbox what earlier ones hold: %w", err)
	}
	return nil
}
