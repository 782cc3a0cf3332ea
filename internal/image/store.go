package image

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/progress"
)

// ErrNotFound means that the store has no image of that name or ID.
var ErrNotFound = errors.New("no such image")

// A Store is the folder that holds the images.
type Store struct{ Dir string }

// CheckName refuses what cannot be an image's name.
func CheckName(name string) error {
	if !regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`).MatchString(name) || len(name) > 64 {
		return fmt.Errorf("%q cannot name an image; use up to 64 small letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// Get returns the image that name stands for now.
func (s Store) Get(name string) (Image, error) {
	h, err := s.History(name)
	if err != nil {
		return Image{}, err
	}
	return s.ByID(h.ID(h.Current))
}

// ByID returns one image.
func (s Store) ByID(id string) (Image, error) {
	dir := filepath.Join(s.Dir, id)
	image, err := disk.ReadJSON[Image](filepath.Join(dir, "image.json"), formatVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return Image{}, fmt.Errorf("%w: %s", ErrNotFound, id)
	}
	image.Dir = dir
	return image, err
}

// Lock waits until no other process is making the image of this name or ID.
func (s Store) Lock(ctx context.Context, key string) (*os.File, error) {
	return disk.Lock(ctx, filepath.Join(s.Dir, "locks", fileName(key)), func() {
		progress.Say("waiting for another jetable, which is making the same image")
	})
}

// ProjectDir is where the host keeps what goes into one project's images.
func (s Store) ProjectDir(project string) string {
	return filepath.Join(s.Dir, "projects", disk.NameFor(project))
}

// NewID returns an ID that no image has.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// Add has fill put an image's files in an empty folder, and describe them. The
// image then appears whole, under id, or not at all.
func (s Store) Add(id string, fill func(dir string) (Image, error)) (Image, error) {
	work, err := disk.NewWorkDir(filepath.Join(s.Dir, "work"))
	if err != nil {
		return Image{}, err
	}
	defer work.Close()
	image, err := fill(work.Path)
	if err != nil {
		return Image{}, err
	}
	image.Version, image.ID, image.Created, image.Dir = formatVersion, id, time.Now(), ""
	if err := disk.WriteJSON(filepath.Join(work.Path, "image.json"), image); err != nil {
		return Image{}, err
	}
	image.Dir = filepath.Join(s.Dir, id)
	return image, work.Commit(image.Dir)
}

// Extend adds an image that is parent with more overlays on it. The overlays'
// files must not change afterwards.
func (s Store) Extend(id string, parent Image, overlays []string, size int64, note string) (Image, error) {
	return s.Add(id, func(dir string) (Image, error) {
		image := parent
		image.Parent, image.Note, image.Size, image.Layers, image.Dir = parent.ID, note, size, parent.Layers+len(overlays), dir
		err := linkKernel(parent, image)
		for layer, path := range append(parent.Disks(), overlays...) {
			err = errors.Join(err, disk.Link(path, diskPath(dir, layer)))
		}
		return image, err
	})
}
