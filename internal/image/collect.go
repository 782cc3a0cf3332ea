package image

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
)

// Touch notes that an image was used now, which keeps it from Unused.
func (i Image) Touch() { _ = os.Chtimes(i.Dir, time.Time{}, time.Now()) }

func (i Image) idle() time.Duration {
	info, err := os.Stat(i.Dir)
	if err != nil {
		return 0
	}
	return time.Since(info.ModTime())
}

// Unnamed returns the images that are no version of any name, oldest first.
// They are a cache: mostly derived images, which are made again when needed.
func (s Store) Unnamed() ([]Image, error) {
	histories, err := s.Histories()
	if err != nil {
		return nil, err
	}
	var images []Image
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		named := slices.ContainsFunc(histories, func(h History) bool { return slices.Contains(h.IDs, entry.Name()) })
		if image, err := s.ByID(entry.Name()); err == nil && !named {
			images = append(images, image)
		}
	}
	slices.SortFunc(images, func(a, b Image) int { return a.Created.Compare(b.Created) })
	return images, nil
}

// Select returns the unnamed images that match, and those that were made from
// them. An image is made after its parent, so one pass finds them all.
func (s Store) Select(match func(Image) bool) ([]Image, error) {
	images, err := s.Unnamed()
	chosen := map[string]bool{}
	return slices.DeleteFunc(images, func(image Image) bool {
		chosen[image.ID] = chosen[image.Parent] || match(image)
		return !chosen[image.ID]
	}), err
}

// Unused returns the unnamed images that were last used over maxAge ago. One
// that was derived from what is no longer a current version has a day at most.
func (s Store) Unused(maxAge time.Duration) ([]Image, error) {
	histories, err := s.Histories()
	if err != nil {
		return nil, err
	}
	live := map[string]bool{"": true}
	for _, h := range histories {
		live[h.ID(h.Current)] = true
	}
	return s.Select(func(image Image) bool {
		live[image.ID] = live[image.Parent]
		return image.idle() >= maxAge || !live[image.ID] && image.idle() >= 24*time.Hour
	})
}

// Remove deletes unnamed images, each in one step, and what killed processes
// have left. Machines that run from them have their files open, and go on.
func (s Store) Remove(images []Image) error {
	work, err := disk.NewWorkDir(filepath.Join(s.Dir, "work"))
	if err != nil {
		return err
	}
	defer work.Close()
	for _, image := range images {
		if err := os.Rename(image.Dir, filepath.Join(work.Path, image.ID)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Space measures the files under some folders, each once. Their own are those with no link elsewhere.
func Space(dirs ...string) (total, own int64) {
	links := map[uint64]uint64{}
	for _, dir := range dirs {
		_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err != nil || !info.Mode().IsRegular() {
				return nil
			}
			stat := info.Sys().(*syscall.Stat_t)
			if links[stat.Ino]++; links[stat.Ino] == 1 {
				total += stat.Blocks * 512
			}
			if links[stat.Ino] == uint64(stat.Nlink) { //nolint:unconvert // narrower on some systems
				own += stat.Blocks * 512
			}
			return nil
		})
	}
	return total, own
}
