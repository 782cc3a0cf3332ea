package vm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/wall/pages"
	"github.com/jetable/jetable/internal/wire/qcow2"
)

// A top layer over sealAbove is not read for a copy. It is sealed: shared with the copy, under a new top layer.
// A sealed layer stays for as long as the machine does, so there are at most maxSealed.
const (
	sealAbove = 64 << 20
	maxSealed = 32
)

func layerPath(dir string, n int) string { return filepath.Join(dir, layerPrefix+strconv.Itoa(n)) }

func layers(dir string) (paths []string) {
	for n := 0; ; n++ {
		if _, err := os.Lstat(layerPath(dir, n)); err != nil {
			return paths
		}
		paths = append(paths, layerPath(dir, n))
	}
}

// linkAll fills dir with links to the given layers, and to all else that is in from.
func linkAll(from string, disks []string, dir string) error {
	err := filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(dir, strings.TrimPrefix(path, from))
		switch {
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case strings.HasPrefix(entry.Name(), layerPrefix):
			return nil
		}
		return disk.Link(path, target)
	})
	for n, path := range disks {
		if err == nil {
			err = disk.Link(path, layerPath(dir, n))
		}
	}
	return err
}

func addLayer(path string, size int64) error {
	draft := path + ".new"
	_ = os.Remove(draft)
	if err := errors.Join(qcow2.Create(draft, size), disk.Sync(draft)); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft, path), disk.Sync(filepath.Dir(path)))
}

// allocated is the size of a file without its holes, or 0.
func allocated(path string) int64 {
	var stat syscall.Stat_t
	_ = syscall.Stat(path, &stat)
	return stat.Blocks * 512
}

// shouldSeal also stops once the sealed layers take more than the whole disk would.
func (p Plan) shouldSeal(disks []string) bool {
	top := len(disks) - 1
	sealed, size := disks[min(p.Image.Layers, top):top], int64(0)
	for _, layer := range sealed {
		size += allocated(layer)
	}
	return allocated(disks[top]) > sealAbove && len(sealed) < maxSealed && size < p.Disk
}

// seal gives a frozen machine a new top layer.
func (m *Machine) seal() error {
	layer := layerPath(m.dir(), len(m.config.Disks))
	if err := addLayer(layer, m.plan.Disk); err != nil {
		return err
	}
	if err := m.AddLayer(len(m.config.Disks), layer, m.config.Durable); err != nil {
		return errors.Join(err, os.Remove(layer))
	}
	m.config.Disks, m.Overlays = append(slices.Clip(m.config.Disks), layer), append(m.Overlays, layer)
	return nil
}

// unpackLayer makes a layer of one that was saved as pages, and leaves any other alone. The two paths may be the same.
func unpackLayer(ctx context.Context, from, to string) error {
	if !pages.IsIndex(from) {
		return nil
	}
	draft, err := os.OpenFile(to+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(pages.Unpack(ctx, from, draft), draft.Sync(), draft.Close()); err == nil {
		err = errors.Join(os.Rename(draft.Name(), to), disk.Sync(filepath.Dir(to)))
	}
	if err != nil {
		_ = os.Remove(draft.Name())
		return fmt.Errorf("cannot unpack the sandbox's disk: %w", err)
	}
	pages.RemovePacks(to)
	return nil
}

// Copy makes to a copy of the machine in from, which is not running.
func Copy(plan Plan, from, to string) error {
	disks := layers(from)
	if len(disks) == 0 {
		return fmt.Errorf("the disk is missing from %s", from)
	}
	if !pages.IsIndex(disks[len(disks)-1]) && plan.shouldSeal(disks) {
		if err := addLayer(layerPath(from, len(disks)), plan.Disk); err != nil {
			return err
		}
		disks = layers(from)
	}
	top := len(disks) - 1
	offerUnpacked(filepath.Join(from, memoryDir))
	if err := linkAll(from, disks[:top], to); err != nil {
		return err
	}
	if pages.IsIndex(disks[top]) {
		return unpackLayer(context.Background(), disks[top], layerPath(to, top))
	}
	return disk.Copy(disks[top], layerPath(to, top))
}
