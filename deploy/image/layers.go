package main

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/serve/kube/pod"
	"github.com/jetable/jetable/internal/wall/guestbin"
)

const programs = "usr/local/bin"

// A layer is a tar file, named by its SHA-256.
type layer string

func writeLayer(dir string, fill func(io.Writer) error) (layer, error) {
	f, err := os.Create(filepath.Join(dir, "unfinished"))
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	if err := errors.Join(fill(io.MultiWriter(f, sum)), f.Close()); err != nil {
		return "", err
	}
	path := filepath.Join(dir, fmt.Sprintf("%x.tar", sum.Sum(nil)))
	return layer(path), os.Rename(f.Name(), path)
}

// finish is mmdebstrap's hook. It boots each image once and keeps the template, since that takes
// an emulated machine half a minute. The chroot has no /dev/kvm, so the templates fit any node.
func finish(o options, names []string) string {
	const script = `set -e
chroot "$1" useradd --uid %[1]d --user-group --no-create-home --home-dir %[2]s jetable
mkdir -p "$1%[2]s"
tar -C "$1" -x --no-same-owner <&3
chown -R %[1]d:%[1]d "$1%[2]s" "$1%[4]s"
for image in %[5]s; do
	chroot --userspec=%[1]d:%[1]d "$1" env -i PATH=/%[3]s:/usr/bin HOME=/tmp/home XDG_DATA_HOME=%[6]s \
		sh -ec 'mkdir -p /tmp/project; cd /tmp/project; exec jetable run --offline "$@" -- true' sh --image "$image" %[7]s
done
rm -r "$1/tmp/project" "$1/tmp/home" "$1/%[3]s/jetable"`
	sizes := printable.Words([]string{"--cpus", fmt.Sprint(o.cpus), "--memory", o.memory, "--disk", o.disk})
	return fmt.Sprintf(script, pod.User, pod.Home, programs, pod.Baked, printable.Words(names), filepath.Dir(pod.Baked), sizes)
}

// systemLayer has Debian, QEMU, the guest program, the images and their templates.
func systemLayer(ctx context.Context, o options, images map[string]image.Image, work string) (layer, error) {
	packages := []string{"ca-certificates", "qemu-system-x86"}
	if runtime.GOARCH == "arm64" {
		packages[1] = "qemu-system-arm"
	}
	guest, err := guestbin.Fingerprint(filepath.Join(o.bin, "jetable-guest"))
	if err != nil {
		return "", fmt.Errorf("%w; run `make build`", err)
	}
	names := slices.Sorted(maps.Keys(images))
	hook := finish(o, names)
	dir := filepath.Join(cmp.Or(o.cache, work), fmt.Sprintf("system-%.8x", sha256.Sum256(fmt.Append(nil, packages, guest, hook, ids(images)))))
	if found, _ := filepath.Glob(dir + "/*.tar"); len(found) > 0 {
		return layer(found[0]), nil
	}
	stale, _ := filepath.Glob(filepath.Dir(dir) + "/system-*")
	for _, path := range stale {
		_ = os.RemoveAll(path)
	}

	stage := filepath.Join(work, "stage")
	err = errors.Join(os.MkdirAll(dir, 0o700), os.MkdirAll(filepath.Join(stage, programs), 0o755))
	for _, program := range []string{"jetable", "jetable-guest"} {
		target := filepath.Join(stage, programs, program)
		err = errors.Join(err, disk.Copy(filepath.Join(o.bin, program), target), os.Chmod(target, 0o755))
	}
	store := image.Store{Dir: dirs.Dirs{Data: filepath.Join(stage, pod.Baked)}.Images()}
	for name, found := range images {
		linked, failed := store.Extend(image.NewID(), found, nil, found.Size, found.Note)
		err = errors.Join(err, failed, store.Name(name, linked))
	}
	if err != nil {
		return "", err
	}
	step := progress.Begin("building the container's system, and booting " + strings.Join(names, ", ") + " in it")
	built, err := writeLayer(dir, func(w io.Writer) error {
		command, done, err := image.Mmdebstrap(ctx, step, packages, hook)
		if err != nil {
			return err
		}
		defer done()
		// The hook runs in a user namespace, which may not be able to read the stage.
		pack := exec.CommandContext(ctx, "tar", "-C", stage, "-cS", strings.TrimPrefix(pod.Baked, "/"), programs+"/jetable", programs+"/jetable-guest")
		packed, err := pack.StdoutPipe()
		if err == nil {
			err = pack.Start()
		}
		if err != nil {
			return err
		}
		command.Stdout, command.ExtraFiles = w, []*os.File{packed.(*os.File)}
		err = errors.Join(command.Run(), packed.Close())
		// Status 1 says that a file changed. An image's never do, but each sandbox that starts meanwhile links to them.
		if failed := pack.Wait(); failed != nil && pack.ProcessState.ExitCode() != 1 {
			err = errors.Join(err, fmt.Errorf("tar: %w", failed))
		}
		return err
	})
	return built, step.End(err)
}

func ids(images map[string]image.Image) map[string]string {
	all := map[string]string{}
	for name, found := range images {
		all[name] = found.ID
	}
	return all
}

// programLayer has jetable alone, which changes most often.
func programLayer(o options, work string) (layer, error) {
	return writeLayer(work, func(w io.Writer) error {
		archive := tar.NewWriter(w)
		return errors.Join(addFile(archive, programs+"/jetable", filepath.Join(o.bin, "jetable")), archive.Close())
	})
}
