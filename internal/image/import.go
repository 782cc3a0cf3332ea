package image

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/klauspost/compress/zstd"

	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/wire/qcow2"
)

// Foreign describes an imported image. Its lowest layer is a whole disk that
// boots by itself, and it has no kernel, modules or guest program.
type Foreign struct {
	// UEFI is set when the disk boots by UEFI, not by a BIOS.
	UEFI bool `json:"uefi,omitempty"`
	// NoVirtio gives it a SATA disk and an Intel network card.
	NoVirtio bool `json:"no_virtio,omitempty"`
}

// ImportOptions say what cannot be told from a disk. Each may be left out.
type ImportOptions struct {
	Arch     string // as in GOARCH
	Firmware string // "bios" or "uefi"
	NoVirtio bool
}

const (
	sectorSize    = 512
	bootCodeSize  = 440
	bootSignature = "\x55\xaa"
)

// otherFormats are how some files begin that are no raw disks, and what to do with each.
var otherFormats = []struct{ magic, advice string }{
	{"KDMV", convertIt}, {"# Disk Descriptor", convertIt}, {"vhdxfile", convertIt}, {"conectix", convertIt}, {"<<< ", convertIt},
	{"\x1f\x8b", unpackIt}, {"\xfd7zXZ", unpackIt}, {"\x28\xb5\x2f\xfd", unpackIt}, {"BZh", unpackIt}, {"PK\x03\x04", unpackIt},
}

const (
	convertIt = "it is neither qcow2 nor raw; if you trust it, convert it with `qemu-img convert -O qcow2 OLD NEW`"
	unpackIt  = "it is compressed; unpack it first"
)

func (o *ImportOptions) settle(name string) error {
	o.Arch = cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[o.Arch], o.Arch, runtime.GOARCH)
	switch {
	case name == DefaultName:
		return errors.New("the default image must be one that runs commands; choose another name")
	case o.Arch != "amd64" && o.Arch != "arm64":
		return fmt.Errorf("bad --arch %q: give amd64 or arm64", o.Arch)
	case !slices.Contains([]string{"", "bios", "uefi"}, o.Firmware):
		return fmt.Errorf("bad --firmware %q: give bios or uefi", o.Firmware)
	case o.Arch == "arm64" && (o.Firmware == "bios" || o.NoVirtio):
		return errors.New("an arm64 machine has UEFI and virtio; leave out --firmware and --no-virtio, or give --arch amd64")
	}
	return CheckName(name)
}

// Import makes a new version of the named image from a bootable disk, qcow2 or
// raw. The file is distrusted. It is stored as a raw copy, so QEMU never reads its format.
func (s Store) Import(ctx context.Context, name, path string, o ImportOptions) (Image, error) {
	if err := o.settle(name); err != nil {
		return Image{}, err
	}
	source, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not hang
	if err != nil {
		return Image{}, fmt.Errorf("cannot import: %w", err)
	}
	defer source.Close()
	size, extract, err := openDisk(ctx, source)
	if err != nil {
		return Image{}, fmt.Errorf("cannot import %s: %w", path, err)
	}
	lock, err := s.Lock(ctx, name)
	if err != nil {
		return Image{}, err
	}
	defer lock.Close()

	step := progress.Begin("importing " + filepath.Base(path))
	image, err := s.Add(NewID(), func(dir string) (Image, error) {
		const mib = 1 << 20
		image := Image{Arch: o.Arch, Layers: 1, Size: (size + mib - 1) / mib * mib, Note: "imported from " + filepath.Base(path)}
		boot, err := writeDisk(diskPath(dir, 0), image.Size, extract)
		if err != nil {
			return image, fmt.Errorf("cannot import %s: %w", path, err)
		}
		noBIOSCode := len(bytes.Trim(boot[:bootCodeSize], "\x00")) == 0
		image.Foreign = &Foreign{UEFI: o.Arch == "arm64" || o.Firmware == "uefi" || o.Firmware == "" && noBIOSCode, NoVirtio: o.NoVirtio}
		return image, nil
	})
	if err == nil {
		err = s.Name(name, image)
	}
	return image, step.End(err)
}

// openDisk returns the size of the disk in source, and a function that copies it to an empty file.
func openDisk(ctx context.Context, source *os.File) (size int64, extract func(*os.File) error, err error) {
	info, err := source.Stat()
	if err != nil {
		return 0, nil, err
	}
	if !info.Mode().IsRegular() {
		return 0, nil, errors.New("it is not a file; give a qcow2 or raw disk")
	}
	head := make([]byte, sectorSize)
	if _, err := source.ReadAt(head, 0); err != nil && !errors.Is(err, io.EOF) {
		return 0, nil, err
	}
	if bytes.HasPrefix(head, []byte(qcow2.Magic)) {
		f, err := qcow2.Open(source, info.Size())
		if err != nil {
			return 0, nil, err
		}
		return f.Size(), func(raw *os.File) error {
			unzstd, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(16<<20))
			if err != nil {
				return err
			}
			defer unzstd.Close()
			return f.Extract(ctx, raw, unzstd)
		}, nil
	}
	for _, format := range otherFormats {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return 0, nil, errors.New(format.advice)
		}
	}
	if info.Size() > qcow2.MaxSize {
		return 0, nil, fmt.Errorf("it has %d GiB, and the limit is %d", info.Size()>>30, qcow2.MaxSize>>30)
	}
	return info.Size(), func(raw *os.File) error {
		defer context.AfterFunc(ctx, func() { _ = source.Close() })()
		err := nofollow.Copy(raw, source)
		return cmp.Or(context.Cause(ctx), err)
	}, checkBootable(head)
}

// writeDisk makes a raw disk, and returns its first sector.
func writeDisk(path string, size int64, extract func(*os.File) error) ([]byte, error) {
	raw, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	defer raw.Close()
	if err := extract(raw); err != nil {
		return nil, err
	}
	if err := errors.Join(raw.Truncate(size), raw.Sync()); err != nil {
		return nil, err
	}
	boot := make([]byte, sectorSize)
	if _, err := raw.ReadAt(boot, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return boot, checkBootable(boot)
}

func checkBootable(firstSector []byte) error {
	if !bytes.HasSuffix(firstSector, []byte(bootSignature)) {
		return errors.New("it has neither a boot sector nor a partition table; give a whole disk with a system installed, as qcow2 or raw")
	}
	return nil
}
