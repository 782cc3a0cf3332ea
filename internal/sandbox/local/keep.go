package local

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox"
)

// kept is a project's record of `image keep`. Files and names are kept, and not the sandbox's disk, which
// holds much that nobody could review, and would tie the project to one version of its image.
type kept struct {
	Version  int      `json:"version"`
	Packages []string `json:"packages,omitempty"`
	// Archives are files beside the record, oldest first.
	Archives []string `json:"archives,omitempty"`
}

func keptDir(store image.Store, project string) string {
	return filepath.Join(store.ProjectDir(project), "kept")
}

func readKept(dir string) (kept, error) {
	k, err := disk.ReadJSON[kept](filepath.Join(dir, "kept.json"), 1)
	if errors.Is(err, fs.ErrNotExist) {
		return kept{Version: 1}, nil
	}
	return k, err
}

// KeepInstalled gives the later sandboxes of its project what s has installed, unless agree fails.
func KeepInstalled(ctx context.Context, store image.Store, s sandbox.Sandbox, agree func(Installed) error) error {
	project := s.Record().Project
	if project == "" {
		return fmt.Errorf("%s has no project to keep anything for; use `jetable image edit`", s.Record().Name)
	}
	work, err := disk.NewWorkDir(filepath.Join(store.Dir, "work"))
	if err != nil {
		return err
	}
	defer work.Close()
	dir := keptDir(store, project)
	links, err := keptLinks(dir)
	if err != nil {
		return err
	}
	name := image.NewID() + ".tar"
	f, err := os.Create(filepath.Join(work.Path, name))
	if err != nil {
		return err
	}
	archive := bufio.NewWriter(f)
	found, err := readInstalled(ctx, s, archive, links)
	if err := errors.Join(err, archive.Flush(), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := agree(found); err != nil {
		return err
	}

	lock, err := store.Lock(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	k, err := readKept(dir)
	if err != nil {
		return err
	}
	if len(found.Places) > 0 {
		k.Archives = append(k.Archives, name)
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.Rename(f.Name(), filepath.Join(dir, name))); err != nil {
			return err
		}
	}
	k.Packages = slices.Compact(slices.Sorted(slices.Values(append(k.Packages, found.Packages...))))
	return disk.WriteJSON(filepath.Join(dir, "kept.json"), k)
}

// ForgetKept takes back all that was kept for a project, and reports whether there was any.
func ForgetKept(store image.Store, project string) (bool, error) {
	_, missing := os.Stat(keptDir(store, project))
	return missing == nil, os.RemoveAll(keptDir(store, project))
}

// addKept installs it again, on whatever the project's image now is.
func (m *making) addKept(ctx context.Context) error {
	dir := keptDir(m.Store(), m.UsersProject())
	k, err := readKept(dir)
	if err != nil || len(k.Archives)+len(k.Packages) == 0 {
		return err
	}
	// The files are a guest's, and may run. So they come last, and with no network.
	packages, files := Recipe{Title: "installing the packages that `image keep` kept", alone: true}, Recipe{Title: "installing what `image keep` kept", alone: true, offline: true}
	if len(k.Packages) > 0 {
		packages.Script = fmt.Sprintf(installPackages, printable.Words(k.Packages))
	}
	for _, name := range k.Archives {
		files.inputs = append(files.inputs, fileInput("/", filepath.Join(dir, name), name))
	}
	for _, recipe := range []Recipe{packages, files} {
		if recipe.Script == "" && recipe.inputs == nil {
			continue
		}
		parent := m.parent(recipe)
		failed := filepath.Join(m.fetchedDir(), m.derivedID(parent, recipe)+"-failed")
		derived, ok, err := m.attempt(ctx, parent, recipe, failed, "going on without what was kept"+tryAgain+", and `jetable image keep --forget` drops it")
		if err != nil || !ok {
			return err
		}
		m.image = derived
	}
	return nil
}

// keptLinks returns the symbolic links that a project's archives leave, through which a later one must not be unpacked.
func keptLinks(dir string) (map[string]bool, error) {
	k, err := readKept(dir)
	links := map[string]bool{}
	for _, name := range k.Archives {
		f, err := os.Open(filepath.Join(dir, name))
		for in := tar.NewReader(f); err == nil; {
			var h *tar.Header
			if h, err = in.Next(); err == nil {
				links[h.Name] = h.Typeflag == tar.TypeSymlink
			}
		}
		if _ = f.Close(); !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	return links, err
}
