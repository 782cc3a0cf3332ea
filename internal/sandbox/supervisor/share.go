package supervisor

import (
	"os"

	"github.com/jetable/jetable/internal/share"
)

func (in *instance) openShare() (err error) {
	var dir string
	switch {
	case len(in.spec.Folders) > 0:
		dir = in.receipt.Dir()
	case !in.spec.Machine.AwaitsShare:
		return nil
	default:
		dir = in.folder.file(shareDir)
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	in.share, err = share.New(share.Config{
		Folders: in.spec.Folders, Dir: dir, UID: in.spec.Machine.UID, GID: in.spec.Machine.GID, Events: in.events,
		Keep:    in.spec.Keep,
		Private: []string{in.spec.Dirs.Config, in.spec.Dirs.Data, in.spec.Dirs.State},
	})
	return err
}
