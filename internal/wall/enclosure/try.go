package enclosure

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

const tryPatience = time.Minute

// Try does what a start does, with no folder and with an image that has no file.
func Try(ctx context.Context, d driver.Driver, r driver.Request) (err error) {
	work, err := disk.NewWorkDir(filepath.Join(treesDir(r.Dirs), "work"))
	if err != nil {
		return err
	}
	defer work.Close()
	r.Image = image.Image{ID: "empty-" + strings.ToLower(rand.Text())}
	tree := TreeOf(r.Dirs, r.Image.ID)
	defer func() { _ = tree.Remove() }() // or else gc does, since it has no image
	if err := errors.Join(makeMountPoints(tree.Files()), os.Mkdir(filepath.Join(tree.Files(), "etc"), 0o755)); err != nil {
		return err
	}
	plan, err := d.Plan(ctx, r)
	if err != nil {
		return err
	}
	machine := filepath.Join(work.Path, "machine")
	if err := os.Mkdir(machine, 0o700); err != nil {
		return err
	}
	files, err := share.New(share.Config{UID: plan.UID, GID: plan.GID})
	if err != nil {
		return err
	}
	defer files.Close()

	ctx, cancel := context.WithTimeout(ctx, tryPatience)
	defer cancel()
	g, err := d.Start(ctx, plan, machine)
	if err != nil {
		return err
	}
	go func() { _ = files.Serve(g.Share) }() // the set-up fails if this does
	setup := wire.Setup{Time: time.Now(), HostName: "trial", MachineID: fmt.Sprintf("%032x", 1), Files: plan.Files}
	if err = g.Guest.Call(ctx, wire.Request{Setup: &setup}); err != nil {
		err = fmt.Errorf("cannot set up a sandbox: %w", err)
	}
	if failure := g.Fail(err); err != nil { // unlike Kill, it waits until the tree is free
		return failure
	}
	return nil
}
