package supervisor

import "github.com/jetable/jetable/internal/share"

func (s *supervisor) openShare() (err error) {
	if len(s.spec.Folders) == 0 {
		return nil
	}
	s.share, err = share.New(share.Config{
		Folders: s.spec.Folders, Dir: s.receipt.Dir(), UID: s.spec.Machine.UID, GID: s.spec.Machine.GID, Events: s.events,
		Keep:    s.spec.Keep,
		Private: []string{s.spec.Dirs.Config, s.spec.Dirs.Data, s.spec.Dirs.State},
	})
	return err
}
