package supervisor

import (
	"os"

	"github.com/jetable/jetable/internal/share"
)

func (s *supervisor) openShare() (err error) {
	var dir string
	switch {
	case len(s.spec.Folders) > 0:
		dir = s.receipt.Dir()
	case s.spec.Wall == nil:
		return nil
	default: // behind these walls the guest waits for the share, even if that has nothing
		dir = s.folder.file(shareDir)
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	s.share, err = share.New(share.Config{
		Folders: s.spec.Folders, Dir: dir, UID: s.spec.Machine.UID, GID: s.spec.Machine.GID, Events: s.events,
		Keep:    s.spec.Keep,
		Private: []string{s.spec.Dirs.Config, s.spec.Dirs.Data, s.spec.Dirs.State},
	})
	return err
}
