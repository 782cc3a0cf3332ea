package distro

import (
	"strings"
	"testing"
)

func TestTheRemedyIsInTheSystemsOwnWords(t *testing.T) {
	for release, want := range map[string]string{
		"NAME=Ubuntu\nID=ubuntu\nID_LIKE=debian\n":                "`sudo apt-get install qemu-system-x86`",
		"VERSION_ID=44\nID=fedora\n":                              "`sudo dnf install qemu-system-x86-core`",
		"ID_LIKE=\"rhel centos fedora\"\nID=\"rocky\"\n":          "qemu-kvm lacks microvm",
		"ID=\"rhel\"\nID_LIKE=\"fedora\"\n":                       "qemu-kvm lacks microvm",
		"ID=manjaro\nID_LIKE=arch\n":                              "`sudo pacman -S qemu-system-x86`",
		"ID=\"opensuse-tumbleweed\"\nID_LIKE=\"opensuse suse\"\n": "`sudo zypper install qemu-x86`",
		"ID=nixos\n": "install QEMU 7.2 or later",
	} {
		if got := QEMUForAMD64.remedy(familyOf(release)); !strings.Contains(got, want) {
			t.Errorf("%q: got %q", release, got)
		}
	}
}
