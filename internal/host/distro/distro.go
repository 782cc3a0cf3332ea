// Package distro says how to install a program, in the words of the user's own system.
package distro

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
)

// A family is the systems that share their packages' names.
type family string

const (
	debian family = "debian"
	rhel   family = "rhel"
	fedora family = "fedora"
	arch   family = "arch"
	suse   family = "suse"
	alpine family = "alpine"
	macOS  family = "darwin"
)

var installers = map[family]string{
	debian: "sudo apt-get install", rhel: "sudo dnf install", fedora: "sudo dnf install", arch: "sudo pacman -S",
	suse: "sudo zypper install", alpine: "sudo apk add", macOS: "brew install",
}

// A Package is what a program comes in.
type Package struct {
	names map[family]string
	// otherwise is the remedy on a system that has no such package.
	otherwise string
}

// RHEL and its kin have only qemu-kvm, which is built without the machine type and devices that jetable uses.
const noQEMU = "install QEMU 7.2 or later (on RHEL and its kin, Homebrew's, since their own qemu-kvm lacks microvm), or use another --isolation"

// The packages that jetable can use.
var (
	QEMUForAMD64 = Package{map[family]string{
		debian: "qemu-system-x86", fedora: "qemu-system-x86-core", arch: "qemu-system-x86", suse: "qemu-x86", alpine: "qemu-system-x86_64", macOS: "qemu",
	}, noQEMU}
	QEMUForARM64 = Package{map[family]string{
		debian: "qemu-system-arm", fedora: "qemu-system-aarch64-core", arch: "qemu-system-aarch64", suse: "qemu-arm", alpine: "qemu-system-aarch64", macOS: "qemu",
	}, noQEMU}
	UEFIForAMD64 = Package{map[family]string{debian: "ovmf", rhel: "edk2-ovmf", fedora: "edk2-ovmf", arch: "edk2-ovmf"}, "install your system's edk2 package"}
	UEFIForARM64 = Package{map[family]string{debian: "qemu-efi-aarch64", rhel: "edk2-aarch64", fedora: "edk2-aarch64", arch: "edk2-aarch64"}, "install your system's edk2 package"}
	Bubblewrap   = everywhere("bubblewrap")
	Podman       = everywhere("podman")
	Runsc        = Package{map[family]string{debian: "runsc"}, "install it as gVisor's manual says"}
)

func everywhere(name string) Package {
	return Package{map[family]string{debian: name, rhel: name, fedora: name, arch: name, suse: name, alpine: name}, "install your system's " + name + " package"}
}

// Remedy tells the user how to get the package.
func (p Package) Remedy() string {
	if runtime.GOOS == "darwin" {
		return p.remedy(macOS)
	}
	release, _ := os.ReadFile("/etc/os-release")
	return p.remedy(familyOf(string(release)))
}

func (p Package) remedy(f family) string {
	if name, ok := p.names[f]; ok {
		return fmt.Sprintf("run `%s %s`", installers[f], name)
	}
	return p.otherwise
}

// familyOf reads os-release, which lists the systems that one is like, the nearest first.
func familyOf(release string) family {
	for _, key := range []string{"ID", "ID_LIKE"} {
		value := regexp.MustCompile(`(?m)^` + key + `=["']?([^"'\n]*)`).FindStringSubmatch(release)
		if value == nil {
			continue
		}
		for id := range strings.FieldsSeq(value[1]) {
			if installers[family(id)] != "" {
				return family(id)
			}
		}
	}
	return ""
}
