package image

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostpath"
)

// drivers are what the guest needs before, or without, the image's own modules.
var drivers = []string{"virtio_mmio", "virtio_blk", "virtio_net", "virtio_console", "virtio_balloon", "ext4", "fuse"}

// copyKernel gives image the kernel that is installed in tree, and its drivers.
func copyKernel(tree fs.FS, image Image) error {
	kernels, _ := fs.Glob(tree, "boot/vmlinuz-*")
	if len(kernels) == 0 {
		return errors.New("the image has no kernel in /boot")
	}
	newest := kernels[len(kernels)-1]
	kernel, err := fs.ReadFile(tree, newest)
	if err != nil {
		return err
	}
	if err := os.WriteFile(image.Kernel(), unpackKernel(kernel), 0o600); err != nil {
		return err
	}

	modules := "usr/lib/modules/" + strings.TrimPrefix(newest, "boot/vmlinuz-")
	dependencies, err := fs.ReadFile(tree, modules+"/modules.dep")
	if err != nil {
		return err
	}
	if err := os.Mkdir(image.Modules(), 0o700); err != nil {
		return err
	}
	for i, module := range loadOrder(string(dependencies), drivers) {
		data, err := fs.ReadFile(tree, path.Join(modules, module))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(image.Modules(), fmt.Sprintf("%02d-%s", i, path.Base(module))), data, 0o600); err != nil {
			return err
		}
	}
	return packModules(tree, modules, image)
}

// packModules keeps the kernel's folder of modules, which cannot be had from the disk later.
func packModules(tree fs.FS, dir string, image Image) error {
	f, err := os.OpenFile(image.allModules(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(f)
	err = fs.WalkDir(tree, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		w, err := archive.CreateHeader(&zip.FileHeader{Name: strings.TrimPrefix(name, path.Dir(dir)+"/")})
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	})
	return errors.Join(err, archive.Close(), f.Close())
}

// linkKernel gives image the kernel of another.
func linkKernel(from, image Image) error {
	err := errors.Join(disk.Link(from.Kernel(), image.Kernel()), os.CopyFS(image.Modules(), os.DirFS(from.Modules())))
	if hostpath.Exists(from.allModules()) {
		err = errors.Join(err, disk.Link(from.allModules(), image.allModules()))
	}
	return err
}

// loadOrder reads modules.dep. A driver that it lacks is built into the kernel.
func loadOrder(dependencies string, wanted []string) []string {
	var order []string
	for line := range strings.Lines(dependencies) {
		module, needs, _ := strings.Cut(line, ":")
		if name, _, _ := strings.Cut(path.Base(module), "."); slices.Contains(wanted, name) {
			for _, file := range slices.Backward(append([]string{module}, strings.Fields(needs)...)) {
				if !slices.Contains(order, file) {
					order = append(order, file)
				}
			}
		}
	}
	return order
}

// unpackKernel returns the ELF inside a bzImage, which spares the guest from
// unpacking it. Any other kernel boots as it is.
func unpackKernel(kernel []byte) []byte {
	if len(kernel) < 0x250 || string(kernel[0x202:0x206]) != "HdrS" {
		return kernel
	}
	start := (int(kernel[0x1f1])+1)*512 + int(binary.LittleEndian.Uint32(kernel[0x248:]))
	end := start + int(binary.LittleEndian.Uint32(kernel[0x24c:])) - 4 // the unpacked size follows
	if end <= start || end > len(kernel) {
		return kernel
	}
	reader, err := zstd.NewReader(bytes.NewReader(kernel[start:end]))
	if err != nil {
		return kernel
	}
	defer reader.Close()
	elf, err := io.ReadAll(reader)
	if err != nil || !bytes.HasPrefix(elf, []byte("\x7fELF")) {
		return kernel
	}
	return elf
}
