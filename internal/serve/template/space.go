package template

import (
	"os"
	"path/filepath"
	"syscall"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/serve/service"
)

// Space implements service.Templates.
func (b *Builder) Space(owner string) (bytes int64) {
	if b.unable != nil {
		return 0
	}
	for _, dir := range []string{"files", "builds"} {
		entries, _ := os.ReadDir(filepath.Join(b.shelfOf(owner).dir, dir))
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
	}
	for f, holder := range b.held.Range {
		if holder != owner {
			continue
		}
		if info, err := f.(*os.File).Stat(); err == nil && info.Sys().(*syscall.Stat_t).Nlink == 0 {
			bytes += info.Size()
		}
	}
	return bytes
}

// hold has an open upload counted until release closes it. It keeps its blocks if it is removed or replaced meanwhile.
func (b *Builder) hold(owner string, f *os.File) (release func()) {
	b.held.Store(f, owner)
	return func() {
		_ = f.Close()
		b.held.Delete(f)
	}
}

// checkRoom refuses bytes that would come out of the disk's reserve.
func (b *Builder) checkRoom(bytes int64) error {
	if b.shelf.Reserve > 0 && disk.Free(b.shelf.Dir)-bytes < b.shelf.Reserve {
		return service.OverQuota.Errorf("this server's disk has no room for the upload; remove some templates or snapshots, or try again later")
	}
	return nil
}
