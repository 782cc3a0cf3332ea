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
	if err := in.openLasting(); err != nil {
		return fmt.Errorf("cannot open the project's guest-only folders: %w", err)
	}
	in.share, err = share.New(share.Config{
		Folders: in.spec.Folders, Receipt: r, UID: in.spec.Machine.UID, GID: in.spec.Machine.GID, Events: in.events,
		Keep: in.spec.Keep, Lasting: in.lasting,
		Private: private(in.spec.Dirs),
	})
	if err != nil {
		return err
	}
	if err := in.share.Borrow(); err != nil {
		return fmt.Errorf("cannot show the sandbox what earlier ones hold: %w", err)
	}
	return nil
}

// openLasting gives a sandbox, for as long as it exists, the guest-only folders as they were when it was made.
func (s *supervisor) openLasting() (err error) {
	spec := s.given
	if s.lasting != nil {
		return nil
	}
	if !spec.Again && spec.Origin == nil {
		err = spec.Lasting.Pin(spec.Dirs, spec.Name)
	}
	if err == nil {
		s.lasting, err = spec.Lasting.Open(spec.Dirs, spec.Name)
	}
	return err
}

// closeShare is told whether the sandbox ends, or goes on with another instance.
func (in *instance) closeShare(ends bool) error {
	if !ends {
		in.share.Spare()
	} else if !in.spec.Lasting.Setup || in.committed {
		return in.share.CloseAndLeave()
	}
	return in.share.Close()
}
