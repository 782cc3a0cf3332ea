package qemu

import (
	"fmt"
	"io"
	"io/fs"
	"slices"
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
		{Config{Arch: "amd64", Accel: KVM}, "-machine microvm,rtc=on,memory-backend=ram -accel kvm -cpu host,vmx=off,svm=off,pmu=off,perfctr-core=off "},
		{Config{Arch: "arm64", Accel: HVF}, "-machine virt,gic-version=max,memory-backend=ram -accel hvf -cpu host,pmu=off "},
		{Config{Arch: "arm64", Accel: KVM, Board: "virt-7.2", NoPMUOption: true}, "-machine virt-7.2,gic-version=max,memory-backend=ram -accel kvm -cpu host "},
		{Config{Arch: "arm64", Accel: TCG}, "-accel tcg -cpu cortex-a72 "},
		{Config{RAM: "/a,share=off"}, "mem-path=/a,,share=off,share=on "},
		{Config{Disks: []string{"/a,b", "/c"}}, "file.filename=/a,,b,file.drop-cache=off,driver=raw,read-only=on "},
	} {
		if got := strings.Join(c.config.args(), " "); !strings.Contains(got, c.want) {
			t.Errorf("want %q in %q", c.want, got)
		}
	}
}

// Saved machines lose their processes if these change.
func TestTheDevicesAreThoseOfTheFirstRelease(t *testing.T) {
	c := Config{Arch: "amd64", Accel: TCG}
	const want = "microvm,rtc=on max,la57=off,erms=off,fsrm=off,smap=off,pku=off " +
		"-global virtio-mmio.force-legacy=false -device virtio-blk-device,drive=disk-1 -device virtio-serial-device,max_ports=4 " +
		"-chardev socket,id=control,fd=5 -device virtserialport,chardev=control,name=jetable.control " +
		"-chardev socket,id=share,fd=6 -device virtserialport,chardev=share,name=jetable.share " +
		"-device virtio-net-device,netdev=net,mac=5a:94:ef:e4:0c:02,host_mtu=65520 " +
		"-device virtio-balloon-device,free-page-reporting=on,page-poison=off"
	if got := c.board() + " " + c.cpu() + " " + strings.Join(c.virtioArgs(), " "); got != want {
		t.Error(got)
	}
}

func TestOnlyAVersionedBoardIsTakenFromAState(t *testing.T) {
	for name, want := range map[string]string{"virt-7.2": "virt-7.2", "pc-q35-11.1": "pc-q35-11.1", "microvm": "", "virt-7.2,virtualization=on": ""} {
		state := fmt.Sprintf("QEVM\x00\x00\x00\x03\x07\x00\x00\x00%c%s%64s", len(name), name, "")
		if got := BoardOf(strings.NewReader(state)); got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestEachOfHomebrewsLibrariesIsInReach(t *testing.T) {
	if got := installation("/home/linuxbrew/.linuxbrew/Cellar/qemu/11.1.0/bin/qemu-system-x86_64"); !slices.Equal(got, []string{"/home/linuxbrew/.linuxbrew/Cellar"}) {
		t.Error(got)
	}
}

func TestReleasesThatCannotRestoreOnAMacAreKnown(t *testing.T) {
	for release, flawed := range map[Release]bool{{10, 2, 1}: false, {11, 0, 0}: true, {11, 0, 1}: true, {11, 0, 2}: false, {11, 1, 0}: false} {
		if (release.Flaw(HVF) != "") != flawed || release.Flaw(KVM) != "" {
			t.Error(release)
		}
	}
}
