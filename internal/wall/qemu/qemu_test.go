package qemu

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"strings"
	"testing"
)

func TestBestAccelerator(t *testing.T) {
	for _, c := range []struct {
		name, os, arch, guest, flags string
		device                       error
		want                         Accel
		why                          string
	}{
		{"Intel", "linux", "amd64", "amd64", "fpu vmx", nil, KVM, ""},
		{"AMD", "linux", "amd64", "amd64", "svm fpu", nil, KVM, ""},
		{"a device that opens, on a processor that lacks the feature", "linux", "amd64", "amd64", "fpu svm_lock", nil, TCG, "no hardware"},
		{"not in the group", "linux", "amd64", "amd64", "vmx", fs.ErrPermission, TCG, "usermod -aG kvm"},
		{"no device", "linux", "arm64", "arm64", "", fs.ErrNotExist, TCG, "no /dev/kvm"},
		{"ARM server", "linux", "arm64", "arm64", "", nil, KVM, ""},
		{"Mac", "darwin", "arm64", "arm64", "", fs.ErrNotExist, HVF, ""},
		{"foreign image", "darwin", "arm64", "amd64", "", nil, TCG, "another processor"},
	} {
		h := host{os: c.os, arch: c.arch, open: func(path string, _ int) (io.ReadCloser, error) {
			if path == "/dev/kvm" && c.device != nil {
				return nil, c.device
			}
			return io.NopCloser(strings.NewReader("processor\t: 0\nflags\t\t: " + c.flags + "\n")), nil
		}}
		if got, why := h.best(c.guest); got != c.want || !strings.Contains(why, c.why) {
			t.Errorf("%s: got %s (%s)", c.name, got, why)
		}
	}
}

func TestArguments(t *testing.T) {
	for _, c := range []struct {
		config Config
		want   string
	}{
		{Config{Arch: "amd64", Accel: KVM}, "-machine microvm,rtc=on,memory-backend=ram -accel kvm -cpu host "},
		{Config{Arch: "arm64", Accel: HVF}, "-machine virt,gic-version=max,memory-backend=ram -accel hvf -cpu host "},
		{Config{Arch: "arm64", Accel: TCG}, "-accel tcg -cpu cortex-a72 "},
		{Config{RAM: "/a,share=on"}, "mem-path=/a,,share=on,share=off "},
		{Config{Disks: []string{"/a,b", "/c"}}, "file.filename=/a,,b,driver=raw,read-only=on "},
	} {
		if got := strings.Join(c.config.args(), " "); !strings.Contains(got, c.want) {
			t.Errorf("want %q in %q", c.want, got)
		}
	}
}

// Saved machines hold the fingerprint, and lose their processes if it changes.
func TestTheFingerprintIsThatOfTheFirstRelease(t *testing.T) {
	fingerprint := Config{Arch: "amd64", Accel: TCG, CPUs: 2, Memory: 4 << 30}.Fingerprint()
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(fingerprint))); runtime.GOOS == "linux" && got != "ff6212445133d6abbceaae1356ab921b4760f541d83bd96da81b8b9a28077c04" {
		t.Error(got, fingerprint)
	}
}
