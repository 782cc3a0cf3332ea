package qemu

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPCHasFirmwareAndNoWayToTheHost(t *testing.T) {
	for want, config := range map[string]Config{
		"-machine q35,graphics=off,vmport=off,memory-backend=ram -accel kvm -cpu host,vmx=off,svm=off,pmu=off,": {Arch: "amd64", Accel: KVM, PC: &PC{}},
		"-machine virt,gic-version=max,memory-backend=ram -accel hvf -cpu host,pmu=off ":                        {Arch: "arm64", Accel: HVF, PC: &PC{UEFI: "/efi"}},
		"-bios /efi":           {PC: &PC{UEFI: "/efi"}},
		"-device e1000,netdev": {PC: &PC{NoVirtio: true}},
	} {
		got := strings.Join(config.args(), " ")
		if !strings.Contains(got, want) {
			t.Errorf("want %q in %q", want, got)
		}
		for _, unwanted := range []string{"-kernel", "-no-reboot", "virtserialport"} {
			if strings.Contains(got, unwanted) {
				t.Errorf("%s is in %q", unwanted, got)
			}
		}
	}
}

func TestFindUEFI(t *testing.T) {
	share := t.TempDir()
	if _, err := findUEFI("arm64", share); err == nil || !strings.Contains(err.Error(), "qemu-efi-aarch64") {
		t.Errorf("got %v", err)
	}
	want := filepath.Join(share, "qemu", "edk2-aarch64-code.fd")
	if err := os.Mkdir(filepath.Dir(want), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(want, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := findUEFI("arm64", t.TempDir(), share); got != want {
		t.Errorf("got %q, %v", got, err)
	}
}
