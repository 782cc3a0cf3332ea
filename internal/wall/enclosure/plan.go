// Package enclosure has what is common to the walls that boot nothing: they start the
// guest program as process 1 of some files, with the streams as sockets.
package enclosure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"

	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wall/guestbin"
	"github.com/jetable/jetable/internal/wall/view"
	"github.com/jetable/jetable/internal/wire"
)

// SpareID is in the range that no distribution gives to a user or a service.
const SpareID = 60700

// A Plan is all that such a wall needs to start.
type Plan struct {
	Common driver.Plan `json:"-"`
	// Program makes the wall, and Guest is the guest program.
	Program string `json:"program"`
	Guest   string `json:"guest"`
	// Trust is the folder to mount at GuestTrust.
	Trust string `json:"trust"`
	// View is what the wall shows of the host, or else Tree holds the image's files.
	View view.View `json:"view,omitzero"`
	Tree Tree      `json:"tree,omitzero"`
}

// NewPlan returns the plan of d's wall, whose commands run with these ids.
func NewPlan(ctx context.Context, d driver.Driver, r driver.Request, uid, gid int) (p Plan, err error) {
	p.Common = r.Plan()
	p.Common.UID, p.Common.GID, p.Common.AwaitsShare = uid, gid, true
	if p.Program, err = d.Check(r); err != nil {
		return p, err
	}
	if p.Guest, err = guestbin.Find(ctx, r.Dirs.Data, runtime.GOARCH); err != nil {
		return p, err
	}
	if p.Trust, p.Common.Files, err = trust(r.Dirs); err != nil {
		return p, err
	}
	if r.Settings.Isolation.Has(settings.HostFiles) {
		p.View, err = view.Of(r)
		p.Common.Env = p.View.Env
	} else {
		p.Tree, err = treeFor(ctx, r, p.Guest)
	}
	return p, err
}

// Pack returns what a driver's Plan does.
func Pack(p Plan, err error) (driver.Plan, error) {
	if err != nil {
		return driver.Plan{}, err
	}
	return driver.With(p.Common, p)
}

// Args returns the guest program's arguments.
func (p Plan) Args(e wire.Enclosure) []string {
	e.Version, e.UID, e.GID = wire.Version, p.Common.UID, p.Common.GID
	text, _ := json.Marshal(e)
	return []string{wire.RoleEnclosed, string(text)}
}

// treeFor returns the image's files, which are copied out of its disk the first time.
func treeFor(ctx context.Context, r driver.Request, guest string) (Tree, error) {
	base := r.Image
	tree := TreeOf(r.Dirs, base.ID)
	if tree.Exists() {
		return tree, nil
	}
	if base.Foreign != nil || base.Arch != runtime.GOARCH {
		return tree, errors.New("this image is an imported disk, or is for another processor; use --isolation vm")
	}
	lock, err := image.Store{Dir: r.Dirs.Images()}.Lock(ctx, "files-"+base.ID)
	if err != nil {
		return tree, err
	}
	defer lock.Close()
	if tree.Exists() {
		return tree, nil
	}
	if err := progress.Begin("copying out the image's files, once").End(tree.copyOut(ctx, guest, base)); err != nil {
		return tree, fmt.Errorf("cannot copy out the image's files: %w; make the image again, or use --isolation vm", err)
	}
	return tree, nil
}
