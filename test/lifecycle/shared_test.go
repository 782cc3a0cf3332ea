//go:build linux

package lifecycle

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func (u user) process(name string) string { return fmt.Sprintf("/proc/%d/", u.listed(name).Machine) }

// private is the memory that only this sandbox's QEMU has, in MiB.
func (u user) private(name string) (mib int) {
	for _, match := range regexp.MustCompile(`Rss(?:Anon|Shmem):\s+(\d+)`).FindAllStringSubmatch(u.Read(u.process(name)+"status"), -1) {
		kib, _ := strconv.Atoi(match[1])
		mib += kib >> 10
	}
	return mib
}

// base returns the file that a sandbox's QEMU maps as its memory, and checks that it has no way to write that.
func (u user) base(name string) os.FileInfo {
	u.t.Helper()
	links, _ := filepath.Glob(u.process(name) + "fd/*")
	for _, link := range links {
		if path, _ := os.Readlink(link); regexp.MustCompile(`^/[^:]*/(ram|unpacked)( \(deleted\))?$`).MatchString(path) {
			if info := u.Read(strings.Replace(link, "/fd/", "/fdinfo/", 1)); !regexp.MustCompile(`flags:\s+\d*0\n`).MatchString(info) {
				u.t.Errorf("%s can write %s: %s", name, path, info)
			}
			if info, err := os.Stat(link); err == nil {
				return info
			}
		}
	}
	u.t.Fatalf("%s maps no file: %+v\n%s", name, u.listed(name), u.Read(u.process(name)+"status"))
	return nil
}

func TestMachinesSharePages(t *testing.T) {
	const idle = 120 // MiB; the template alone has over 200
	u := newUser(t)
	atMost := func(name string, mib int) {
		t.Helper()
		if got := u.private(name); got > mib {
			t.Errorf("%s has %d MiB to itself, and should have at most %d", name, got, mib)
		}
	}
	u.Must("run", "-d", "--keep", "--name", "box", "--", "sh", "-c", counter)
	template := u.base("box")
	atMost("box", idle)
	if regexp.MustCompile(`VmFlags:.* mg\b`).MatchString(u.Read(u.process("box") + "smaps")) {
		t.Error("the kernel may merge its pages with another machine's")
	}
	u.advance("box", "1")
	u.sh("box", "head -c 8M /dev/urandom >/dev/shm/data")
	const look = "cksum /dev/shm/data"
	seen := u.sh("box", look)
	before := u.private("box")

	u.Must("stop", "--save", "box")
	u.Must("start", "box")
	if atMost("box", before); !os.SameFile(u.base("box"), template) {
		t.Error("after a save, it no longer shares the template's pages")
	}

	u.Must("stop", "--save", "box")
	for _, name := range []string{"left", "right"} {
		u.Must("fork", "box", name)
		atMost(name, idle)
	}
	if !os.SameFile(u.base("left"), u.base("right")) {
		t.Error("two copies of one save have each unpacked it")
	}
	u.advance("left", "10")
	u.Must("snapshot", "left", "eleven")
	u.Must("rm", "box")
	if links := u.base("right").Sys().(*syscall.Stat_t).Nlink; links != 2 {
		t.Errorf("the memory that two machines map has %d names, and each should have one for its quota", links)
	}
	u.advance("left", "10")
	u.want("right", u.values("right")+u.sh("right", look), "1 1 1"+seen)
	u.Must("restore", "left", "eleven")
	u.want("left", u.values("left")+u.sh("left", look), "11 11 11"+seen)
}
