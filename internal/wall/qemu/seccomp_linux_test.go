package qemu

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAFileIsEmptiedOnlyByOpeningItToWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ram")
	if err := os.WriteFile(path, []byte("pages"), 0o600); err != nil {
		t.Fatal(err)
	}
	open := func(flags int) error {
		f, err := os.OpenFile(path, flags, 0)
		_ = f.Close()
		return err
	}
	runtime.LockOSThread() // so the thread ends with the test, and its filter with it
	if err := (Config{}).guard(); err != nil {
		t.Fatal(err)
	}
	for n, err := range []error{os.Truncate(path, 0), open(os.O_RDONLY | os.O_TRUNC), open(unix.O_ACCMODE | os.O_TRUNC)} {
		if !errors.Is(err, unix.EPERM) {
			t.Errorf("way %d: %v", n, err)
		}
	}
	if _, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_TRUNC}); !errors.Is(err, unix.ENOSYS) {
		t.Error("openat2:", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, 0, 0); errno != unix.ENOSYS {
		t.Error("io_uring:", errno)
	}
	if text, err := os.ReadFile(path); string(text) != "pages" {
		t.Errorf("it holds %q: %v", text, err)
	}
	if err := errors.Join(open(os.O_WRONLY|os.O_TRUNC), open(os.O_RDWR|os.O_TRUNC)); err != nil {
		t.Error(err)
	}
}
