package qemu

import (
	"bufio"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
)

// An Accel is how guest code is run.
type Accel string

// The accelerators.
const (
	KVM Accel = "kvm"
	HVF Accel = "hvf"
	TCG Accel = "tcg" // emulation
)

// NoAccess is why a computer that has KVM emulates.
const NoAccess = "you may not open /dev/kvm; run `sudo usermod -aG kvm $USER` and log in again"

// Best returns the fastest accelerator that looks usable for arch. For TCG it
// also says why. Only a guest that boots proves that KVM works.
func Best(arch string) (accel Accel, why string) {
	return host{os: runtime.GOOS, arch: runtime.GOARCH, open: func(path string, flag int) (io.ReadCloser, error) {
		return os.OpenFile(path, flag, 0)
	}}.best(arch)
}

// host is what Best looks at.
type host struct {
	os, arch string
	open     func(path string, flag int) (io.ReadCloser, error)
}

func (h host) best(arch string) (Accel, string) {
	switch {
	case arch != h.arch:
		return TCG, "the image is for another processor"
	case h.os == "darwin":
		return HVF, ""
	case arch == "amd64" && !h.hasExtensions():
		// /dev/kvm can open all the same, and guests then hang.
		return TCG, "this processor offers no hardware virtualisation"
	}
	device, err := h.open("/dev/kvm", os.O_RDWR)
	if os.IsPermission(err) {
		return TCG, NoAccess
	}
	if err != nil {
		return TCG, "there is no /dev/kvm"
	}
	_ = device.Close()
	return KVM, ""
}

func (h host) hasExtensions() bool {
	f, err := h.open("/proc/cpuinfo", os.O_RDONLY)
	if err != nil {
		return false
	}
	defer f.Close()
	for lines := bufio.NewScanner(f); lines.Scan(); {
		if words := strings.Fields(lines.Text()); len(words) > 0 && words[0] == "flags" {
			return slices.Contains(words, "vmx") || slices.Contains(words, "svm")
		}
	}
	return false
}
