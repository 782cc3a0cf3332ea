package image

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/image/rootfs"
	"github.com/jetable/jetable/internal/wire"
)

// A Pull makes an OCI image the next version of a name, unless it is the current one.
type Pull struct {
	Name   string
	Source oci.Source
	// Default returns the default image, whose kernel boots the others.
	Default func() (Image, error)
	// IfNeeded leaves the registry alone when the name exists, and a file when it has not changed.
	IfNeeded bool
}

// Pull carries one out, and returns the name's image.
func (s Store) Pull(ctx context.Context, p Pull) (Image, error) {
	stamp := p.Source.Stamp()
	settled := func(h History, err error) bool { return err == nil && p.IfNeeded && (stamp == "" || stamp == h.Stamp) }
	if settled(s.History(p.Name)) {
		return s.Get(p.Name)
	}
	lock, err := s.Lock(ctx, p.Name)
	if err != nil {
		return Image{}, err
	}
	defer lock.Close()
	h, err := s.History(p.Name)
	if settled(h, err) {
		return s.Get(p.Name)
	} else if err != nil && !errors.Is(err, ErrNotFound) {
		return Image{}, err
	}
	current, _ := s.Get(p.Name)
	var pulled Image
	err = s.WithSource(ctx, p.Source, runtime.GOARCH, func(found *oci.Image) (err error) {
		if pulled = current; found.Digest != current.Digest {
			pulled, err = s.pull(ctx, p, found, current)
			h = h.with(pulled)
		}
		return err
	})
	if err != nil {
		return Image{}, err
	}
	h.Stamp = stamp
	return pulled, s.writeHistory(h)
}

// WithSource opens an image for as long as use runs, and stores nothing of it.
func (s Store) WithSource(ctx context.Context, source oci.Source, arch string, use func(*oci.Image) error) error {
	scratch, err := disk.NewWorkDir(filepath.Join(s.Dir, "work"))
	if err != nil {
		return err
	}
	defer scratch.Close()
	found, err := source.Open(ctx, arch, scratch.Path)
	if err == nil {
		err = use(found)
	}
	if err != nil {
		return fmt.Errorf("cannot get the image %s: %w", source, err)
	}
	return nil
}

func (s Store) pull(ctx context.Context, p Pull, found *oci.Image, earlier Image) (Image, error) {
	donor, err := p.Default()
	if err != nil {
		return Image{}, err
	}
	known := donor.Mirrors
	if donor.Arch != found.Arch {
		if donor, err = s.foreignKernel(ctx, found.Arch, known.Apt); err != nil {
			return Image{}, err
		}
	}
	step := progress.Begin("unpacking " + string(p.Source))
	image, err := s.Add(NewID(), func(dir string) (Image, error) {
		image := Image{Note: string(p.Source), Mirrors: known, Dir: dir}
		err := unpack(ctx, &image, found, step, func(tree *rootfs.Tree) error {
			image.Mirrors.Apt = systemMirrors(tree)
			// A sandbox may have written this file, and must not open hosts for the next.
			if p.IfNeeded && earlier.ID != "" {
				image.Mirrors.Apt = slices.DeleteFunc(image.Mirrors.Apt, func(mirror string) bool {
					return !slices.Contains(earlier.Mirrors.Apt, mirror) && !slices.Contains(known.Apt, mirror)
				})
			}
			return linkKernel(donor, image)
		})
		return image, err
	})
	if err = step.End(err); err == nil && len(image.Mirrors.Apt) > 0 {
		progress.Say("for this image, @apt allows the hosts of " + strings.Join(image.Mirrors.Apt, ", "))
	}
	return image, err
}

// unpack makes an image's disk from found. addKernel gives the image a kernel, whose modules go on the disk.
func unpack(ctx context.Context, image *Image, found *oci.Image, output io.Writer, addKernel func(*rootfs.Tree) error) error {
	image.Arch, image.Env, image.Digest, image.Layers = found.Arch, found.Env, found.Digest, 1
	if label := found.Config.Labels["devcontainer.metadata"]; len(label) <= 256<<10 {
		image.DevContainer = label
	}
	f, err := os.OpenFile(diskPath(image.Dir, 0), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	tree := rootfs.New(f)
	if err := found.Unpack(ctx, tree.Apply, output); err != nil {
		return err
	}
	if err := addKernel(tree); err != nil {
		return err
	}
	if modules, err := zip.OpenReader(image.allModules()); err == nil {
		if err := errors.Join(tree.AddFS("/lib/modules", modules), modules.Close()); err != nil {
			return err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, needed := range []tar.Header{
		{Typeflag: tar.TypeDir, Name: "/tmp", Mode: 0o1777},
		{Typeflag: tar.TypeDir, Name: "/var/tmp", Mode: 0o1777},
		{Typeflag: tar.TypeDir, Name: "/root", Mode: 0o700},
		{Typeflag: tar.TypeReg, Name: wire.NoSystemd, Mode: 0o644},
	} {
		if needed.Mode == 0o1777 || !tree.Exists(needed.Name) { // a layer may have made /tmp only by naming a file in it
			err = errors.Join(err, tree.Add(&needed, nil))
		}
	}
	if err != nil {
		return err
	}
	image.Size, err = tree.Finish()
	return err
}

// systemMirrors returns the addresses that an image's apt, apk or conda uses. A bare
// IP address is left out: it would be a way into the user's own network.
func systemMirrors(tree *rootfs.Tree) []string {
	const most = 16
	address := regexp.MustCompile(`(?m)^[^#\n]*?\b(https?://[a-zA-Z0-9.-]+\.[a-zA-Z]{2,}(/[!-~]{0,200})?)(\s|$)`)
	var mirrors []string
	for _, path := range []string{"/etc/apt/sources.list", "/etc/apt/sources.list.d", "/etc/apk/repositories"} {
		for _, content := range tree.Read(path) {
			for _, match := range address.FindAllStringSubmatch(string(content), most) {
				if !slices.Contains(mirrors, match[1]) && len(mirrors) < most {
					mirrors = append(mirrors, match[1])
				}
			}
		}
	}
	channel := regexp.MustCompile(`"channel": "(https://[a-zA-Z0-9.-]+\.[a-zA-Z]{2,})/`)
	for _, record := range tree.Read("/opt/conda/conda-meta") {
		if match := channel.FindSubmatch(record); match != nil && !slices.Contains(mirrors, string(match[1])) && len(mirrors) < most {
			mirrors = append(mirrors, string(match[1]))
		}
	}
	return mirrors
}
