package image

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// importMade imports the file "disk" that a script makes, beside a bootable raw disk called "raw".
func importMade(t *testing.T, script string, o ImportOptions) (Store, Image, error) {
	t.Helper()
	dir := t.TempDir()
	raw := make([]byte, 1<<20)
	copy(raw, "boot code, and private")
	copy(raw[510:], bootSignature)
	command := exec.Command("sh", "-ec", script)
	command.Dir = dir
	if err := os.WriteFile(filepath.Join(dir, "raw"), raw, 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
	store := Store{Dir: filepath.Join(dir, "store")}
	image, err := store.Import(t.Context(), "other", filepath.Join(dir, "disk"), o)
	if err == nil {
		stored, _ := os.ReadFile(image.Disks()[0])
		if want, _ := os.ReadFile(filepath.Join(dir, "raw")); !bytes.Equal(stored, want) {
			t.Errorf("%s: the stored disk differs", script)
		}
	}
	return store, image, err
}

func TestImportStoresARawCopyAndChoosesTheFirmware(t *testing.T) {
	const noBootCode = "dd if=/dev/zero of=raw bs=440 count=1 conv=notrunc; cp raw disk"
	for _, c := range []struct {
		script  string
		options ImportOptions
		want    Foreign
	}{
		{"cp raw disk", ImportOptions{Arch: "amd64"}, Foreign{}},
		{"qemu-img convert -c -O qcow2 raw disk", ImportOptions{Arch: "x86_64", NoVirtio: true}, Foreign{NoVirtio: true}},
		{"cp raw disk", ImportOptions{Firmware: "uefi"}, Foreign{UEFI: true}},
		{"cp raw disk", ImportOptions{Arch: "arm64"}, Foreign{UEFI: true}},
		{noBootCode, ImportOptions{}, Foreign{UEFI: true}},
		{noBootCode, ImportOptions{Arch: "amd64", Firmware: "bios"}, Foreign{}},
	} {
		store, _, err := importMade(t, c.script, c.options)
		if err != nil {
			t.Fatal(err)
		}
		if image, err := store.Get("other"); err != nil || *image.Foreign != c.want {
			t.Errorf("%s with %+v: %+v, %v", c.script, c.options, image.Foreign, err)
		}
	}
}

func TestImportRefusesDisksThatNameOtherFilesOrCannotBoot(t *testing.T) {
	for script, want := range map[string]string{
		`qemu-img create -f qcow2 -F raw -b "$PWD/raw" disk`:                                               "names a backing file",
		`qemu-img create -f qcow2 -o compat=0.10 -F raw -b raw disk`:                                       "names a backing file",
		`qemu-img convert -O qcow2 -o data_file="$PWD/data",data_file_raw=on raw disk`:                     "names an external data file",
		`qemu-img convert -O vmdk -o subformat=monolithicFlat raw d.vmdk; mv d.vmdk disk`:                  "neither qcow2 nor raw",
		`qemu-img create -f qcow2 -F raw -b "$PWD/raw" inner; qemu-img convert -f raw -O qcow2 inner disk`: "neither a boot sector",
		`qemu-img convert -O qcow raw disk`:                                                                "version 1",
		`qemu-img convert -O qcow2 raw disk; truncate -s -9000 disk`:                                       "cut short",
		`qemu-img create -f qcow2 disk 3T`:                                                                 "limit",
		`qemu-img create -f qcow2 disk 1G`:                                                                 "neither a boot sector",
		`gzip <raw >disk`:                                                                                  "unpack it",
		`: >disk`:                                                                                          "neither a boot sector",
		`mkfifo disk`:                                                                                      "not a file",
		`mkdir disk`:                                                                                       "not a file",
		`:`:                                                                                                "no such file",
	} {
		store, _, err := importMade(t, script, ImportOptions{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
		left, _ := filepath.Glob(filepath.Join(store.Dir, "*", "*", "disk.0"))
		if _, err := store.Get("other"); !errors.Is(err, ErrNotFound) || len(left) > 0 {
			t.Errorf("%s: something was kept: %v, %v", script, err, left)
		}
	}
}

func TestImportChecksItsOptionsFirst(t *testing.T) {
	for _, c := range []struct {
		name    string
		options ImportOptions
		want    string
	}{
		{"default", ImportOptions{}, "another name"},
		{"../up", ImportOptions{}, "cannot name"},
		{"a", ImportOptions{Arch: "sparc"}, "--arch"},
		{"a", ImportOptions{Firmware: "efi2"}, "--firmware"},
		{"a", ImportOptions{Arch: "arm64", Firmware: "bios"}, "has UEFI"},
	} {
		if _, err := (Store{Dir: t.TempDir()}).Import(t.Context(), c.name, "missing", c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
