package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image/debian"
	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/image/rootfs"
	"github.com/jetable/jetable/internal/wire"
)

// DebianImage is where a build starts on a host that cannot run mmdebstrap.
func DebianImage() string { return cmp.Or(os.Getenv("JETABLE_DEBIAN_IMAGE"), "debian:"+suite) }

// Seed adds Debian's OCI image with Debian's kernel, and returns it with the
// script that, run in it, makes it what mmdebstrap would have built.
func (s Store) Seed(ctx context.Context, source oci.Source, contents Contents) (seed Image, script string, err error) {
	apt := readHostApt(ctx)
	step := progress.Begin("fetching " + string(source) + " and a kernel")
	err = s.WithSource(ctx, source, runtime.GOARCH, func(found *oci.Image) (err error) {
		seed, err = s.Add(NewID(), func(dir string) (Image, error) {
			image := Image{Note: string(source), Dir: dir}
			err := unpack(ctx, &image, found, step, func(tree *rootfs.Tree) error {
				if !slices.ContainsFunc(tree.Read("/etc/os-release"), func(text []byte) bool { return strings.Contains(string(text), "VERSION_CODENAME="+suite) }) {
					return fmt.Errorf("it is not Debian %s; give an image of that", suite)
				}
				archive := apt.archive(systemMirrors(tree))
				image.Mirrors.Apt = archive.Mirrors
				fmt.Fprintln(step, "the kernel")
				return fetchKernel(ctx, archive, image)
			})
			image.Env, image.Digest, image.Tools = nil, "", laterTools
			return image, err
		})
		return err
	})
	return seed, finishScript(apt, contents), step.End(err)
}

func finishScript(apt hostApt, contents Contents) string {
	var script strings.Builder
	write := func(path string, lines []string) {
		fmt.Fprintf(&script, "printf '%%s\\n' %s >%s\n", printable.Word(strings.Join(lines, "\n")), path)
	}
	// Docker's settings are for a machine that runs no services, and is never updated.
	script.WriteString("rm -f /etc/apt/apt.conf.d/docker-* /etc/dpkg/dpkg.cfg.d/docker*\n")
	if len(apt.sources) > 0 {
		script.WriteString("rm -f /etc/apt/sources.list.d/*\n")
		write("/etc/apt/sources.list", apt.sources)
	}
	write("/etc/apt/apt.conf.d/99jetable", []string{strings.Join(apt.options, ";\n") + ";"})
	write("/etc/dpkg/dpkg.cfg.d/99jetable", dpkgOptions)
	fmt.Fprintf(&script, "apt-get update -q --error-on=any\napt-get install -qy %s\napt-get clean\ndepmod\nrm -f /usr/sbin/policy-rc.d %s\n%s",
		strings.Join(contents.packages(), " "), wire.NoSystemd, customize)
	return script.String()
}

// archive prefers the host's mirrors to the given ones.
func (apt hostApt) archive(mirrors []string) debian.Archive {
	archive := debian.Archive{Keys: debian.Keys()}
	for _, source := range apt.sources {
		archive.Mirrors = append(archive.Mirrors, strings.Fields(source)[1])
	}
	if archive.Mirrors == nil {
		archive.Mirrors = mirrors
	}
	archive.AllowExpired = slices.ContainsFunc(apt.options, func(option string) bool {
		return strings.HasSuffix(option, ` "false"`) && strings.HasPrefix(strings.ToLower(option), "acquire::check-")
	})
	return archive
}

// HostArchive is Debian's archive as this host reaches it, or else at the given mirrors.
func HostArchive(ctx context.Context, mirrors []string) debian.Archive {
	return readHostApt(ctx).archive(mirrors)
}

func fetchKernel(ctx context.Context, archive debian.Archive, image Image) error {
	index, err := archive.Index(ctx, image.Arch)
	if err != nil {
		return fmt.Errorf("cannot fetch a kernel: %w", err)
	}
	files, err := index.Kernel(ctx, image.Arch, drivers)
	if err != nil {
		return fmt.Errorf("cannot fetch a kernel: %w", err)
	}
	return copyKernel(files, image)
}

// foreignKernel returns an image that holds nothing but a kernel for another processor.
func (s Store) foreignKernel(ctx context.Context, arch string, mirrors []string) (Image, error) {
	id := "kernel-" + arch
	lock, err := s.Lock(ctx, id)
	if err != nil {
		return Image{}, err
	}
	defer lock.Close()
	if image, err := s.ByID(id); !errors.Is(err, ErrNotFound) {
		image.Touch()
		return image, err
	}
	step := progress.Begin("fetching a kernel for " + arch + ", once")
	image, err := s.Add(id, func(dir string) (Image, error) {
		image := Image{Arch: arch, Note: "a kernel for " + arch, Dir: dir}
		return image, fetchKernel(ctx, HostArchive(ctx, mirrors), image)
	})
	return image, step.End(err)
}
