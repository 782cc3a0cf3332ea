//go:build linux

package guest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

const rootDevice = "/dev/vda"

// enterImage makes the disk the root.
func enterImage() error {
	const dir = "/image"
	if err := awaitDisk(); err != nil {
		return err
	}
	// Inode tables are left alone because a disk that reads as zeros needs no zeroing.
	if err := mount(rootDevice, dir, "ext4", unix.MS_NOATIME, "discard,noinit_itable"); err != nil {
		return err
	}
	if err := growToDisk(dir); err != nil {
		return fmt.Errorf("grow the file system: %w", err)
	}
	if err := mount("/dev", dir+"/dev", "", unix.MS_MOVE, ""); err != nil {
		return err
	}
	return errors.Join(unix.Chdir(dir), unix.Mount(".", "/", "", unix.MS_MOVE, ""), unix.Chroot("."), unix.Chdir("/"))
}

// awaitDisk waits for the disk's node, unless none can come. The bus is complete once its driver has loaded.
func awaitDisk() error {
	present := func() error { return unix.Access(rootDevice, unix.F_OK) }
	if present() == nil {
		return nil
	}
	if err := mount("sysfs", "/sys", "sysfs", 0, ""); err != nil {
		return err
	}
	kinds, _ := filepath.Glob("/sys/bus/virtio/devices/*/device")
	if !slices.ContainsFunc(kinds, func(path string) bool {
		kind, _ := os.ReadFile(path)
		return string(kind) == "0x0002\n" // VIRTIO_ID_BLOCK
	}) {
		return errors.New("the machine has no disk: its kernel found no virtio block device")
	}
	return await(present)
}

// growToDisk makes the file system at dir fill its device.
func growToDisk(dir string) error {
	const ext4Resize, blockSize = 0x40086610, 4096
	device, err := os.Open(rootDevice)
	if err != nil {
		return err
	}
	defer device.Close()
	size, err := unix.Seek(int(device.Fd()), 0, unix.SEEK_END)
	if err != nil {
		return err
	}
	root, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	blocks := uint64(size / blockSize)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, root.Fd(), ext4Resize, uintptr(unsafe.Pointer(&blocks))); errno != 0 {
		return errno
	}
	return nil
}
