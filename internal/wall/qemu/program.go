package qemu

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"

	"github.com/jetable/jetable/internal/host/distro"
)

func installed(arch string) (name string, from distro.Package) {
	if arch == "arm64" {
		return "qemu-system-aarch64", distro.QEMUForARM64
	}
	return "qemu-system-x86_64", distro.QEMUForAMD64
}

// Program returns the path of the QEMU for arch.
func Program(arch string) (string, error) {
	name, from := installed(arch)
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is not installed; %s", name, from.Remedy())
	}
	return path, nil
}

// Identity changes when the QEMU for arch is replaced. It runs nothing.
func Identity(arch string) (string, error) {
	program, err := Program(arch)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(program)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s %d %d", program, info.Size(), info.ModTime().UnixNano()), nil
}

// A Release is QEMU's version: major, minor and micro.
type Release [3]int

func (r Release) String() string { return fmt.Sprintf("%d.%d.%d", r[0], r[1], r[2]) }

// Installed returns the release of the QEMU for arch, or an error if jetable cannot use it.
func Installed(ctx context.Context, arch string) (r Release, err error) {
	program, err := Program(arch)
	if err != nil {
		return r, err
	}
	output, err := exec.CommandContext(ctx, program, "--version").Output()
	numbers := regexp.MustCompile(`version (\d+)\.(\d+)\.(\d+)`).FindStringSubmatch(string(output))
	if err != nil || numbers == nil {
		_, from := installed(arch)
		return r, fmt.Errorf("%s does not run; remove it, then %s", program, from.Remedy())
	}
	for i := range r {
		r[i], _ = strconv.Atoi(numbers[i+1])
	}
	if slices.Compare(r[:], []int{7, 2}) < 0 {
		return r, fmt.Errorf("QEMU %s is too old; install 7.2 or later, which Debian 12 and Ubuntu 24.04 have", r)
	}
	return r, nil
}

// Flaw says what is known not to work in this release, or nothing.
func (r Release) Flaw(accel Accel) string {
	switch {
	case accel == HVF && r == Release{11, 0, 0}:
		return "on a Mac it cannot restore a machine, and keeps a processor busy while the guest is idle; run `brew upgrade qemu`"
	case accel == HVF && r == Release{11, 0, 1}:
		return "on a Mac it cannot restore a machine; run `brew upgrade qemu`"
	}
	return ""
}
