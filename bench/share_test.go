//go:build linux

package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/fixture/box"
	"github.com/jetable/jetable/internal/qemu"
)

// A side is a copy of the repository in some guest.
type side struct {
	guest interface{ Must(script string) string }
	dir   string
}

// The scripts run as root, which is who owns the files that virtiofsd shows.
const (
	dropCaches = "sync; echo 3 > /proc/sys/vm/drop_caches; sleep 1"
	gitStatus  = `test -z "$(git -c safe.directory='*' -c core.checkStat=minimal status --porcelain)"`
	readTree   = "find . -name .git -prune -o -type f -print0 | xargs -0 cat > /dev/null"
	burst      = "cp -r /var/tmp/small burst; rm -r burst"
)

// seconds times a script inside the guest, after an untimed one.
func (s side) seconds(t testing.TB, before, script string) float64 {
	out := s.guest.Must(fmt.Sprintf("sudo bash -e <<'END'\ncd %s\n%s\na=$EPOCHREALTIME\n%s\necho $a $EPOCHREALTIME\nEND", s.dir, before, script))
	var from, to float64
	if _, err := fmt.Sscan(out, &from, &to); err != nil {
		t.Fatal(out, err)
	}
	return to - from
}

// compare returns the median time of a script on each side. The sides take turns.
func compare(t testing.TB, rounds int, before, script string, sides ...side) []float64 {
	times := make([][]float64, len(sides))
	for range rounds {
		for i, s := range sides {
			times[i] = append(times[i], s.seconds(t, before, script))
		}
	}
	var middle []float64
	for _, all := range times {
		slices.Sort(all)
		middle = append(middle, all[len(all)/2])
	}
	return middle
}

func BenchmarkShare(t *testing.B) {
	t.Run("small", func(t *testing.B) { benchmarkShare(t, 7000, 3) })
	t.Run("large", func(t *testing.B) { benchmarkShare(t, 70000, 1) })
}

func benchmarkShare(t *testing.B, files, rounds int) {
	b := box.New(t)
	writeSources(b, files)
	b.Host("git init -q; git add -A; git -c gc.auto=0 commit -qm first; git gc -q; sleep 1; git status")
	sandbox := b.Start("--offline")
	ours, disk := side{sandbox, b.Project}, side{sandbox, "/var/tmp/repository"}
	small := fmt.Sprintf("mkdir /var/tmp/small; git -c safe.directory='*' ls-files | sed -n 1,%dp | xargs cp --parents -t /var/tmp/small", files/14)
	ours.seconds(t, small, "cp -a . "+disk.dir)
	const local = "the guest's disk"
	peer, slow, target := disk, local, 0.0
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err == nil && limit.Max < uint64(2*files) {
		fmt.Printf("%d files: virtiofsd cannot take part; it needs a descriptor for each, and the limit is %d\n", files, limit.Max)
	} else {
		peer, slow, target = side{bootVirtiofs(t, b.Project), "/mnt"}, "virtiofsd", 1
		peer.seconds(t, small, "true")
	}

	report := func(what string, times []float64, peer string, atMost float64) {
		figure{what: fmt.Sprintf("%d files, %s", files, what), unit: "s", ours: times[0], peer: peer, theirs: times[1], atMost: atMost}.print()
	}
	report("first git status", compare(t, rounds, dropCaches, gitStatus, ours, peer), slow, target)
	report("first read", compare(t, (rounds+1)/2, dropCaches, readTree, ours, peer), slow, target)
	compare(t, 2, readTree, gitStatus, ours, disk)
	report("warm git status", compare(t, 9, "", gitStatus, ours, disk), local, 1.2)
	report("warm read", compare(t, 5, "", readTree, ours, disk), local, 1.2)
	times := compare(t, max(rounds, 3), "", burst, ours, peer, disk)
	what := fmt.Sprintf("create and delete %d", files/14)
	report(what, times, slow, target)
	report(what, []float64{times[0], times[2]}, local, 0)
}

// BenchmarkUnpack does to the share what installing dependencies does.
func BenchmarkUnpack(t *testing.B) {
	b := box.New(t)
	for i := range 30000 {
		b.Write(fmt.Sprintf("packages/%d/lib/%d.js", i/20, i), strings.Repeat("module.exports = 1\n", 50))
	}
	b.Host("tar cf packages.tar packages; rm -r packages; git init -q")
	sandbox := b.Start("--offline", "--guest-only", "node_modules")
	sandbox.Must("mkdir shared node_modules /var/tmp/disk; cp packages.tar /var/tmp")
	script := "git init -q; tar xf /var/tmp/packages.tar; git -c safe.directory='*' status -uall > /dev/null; rm -rf packages"
	times := compare(t, 1, "", script, side{sandbox, "/var/tmp/disk"}, side{sandbox, "shared"}, side{sandbox, "node_modules"})
	for i, where := range []string{"the share", "a guest-only folder"} {
		figure{what: "unpack, git status and delete 30000 files in " + where, unit: "s", ours: times[i+1], peer: "the guest's disk", theirs: times[0]}.print()
	}
}

// writeSources writes a tree with the proportions of a large project: eight
// files to a folder, most of them small, 12 kB on average.
func writeSources(b *box.Box, files int) {
	random := rand.New(rand.NewPCG(1, 1))
	dirs := []string{"src"}
	for i := range files {
		if i%8 == 7 {
			dirs = append(dirs, fmt.Sprintf("%s/part%d", dirs[len(dirs)/6], len(dirs)))
		}
		lines := 1 + int(150*random.ExpFloat64()*(0.3+random.ExpFloat64()*1.7))
		b.Write(fmt.Sprintf("%s/file%d.go", dirs[len(dirs)-1], i), strings.Repeat(fmt.Sprintf("// This is a line of file number %06d.\n", i), lines))
	}
}

// bootVirtiofs boots a machine that has dir at /mnt through virtiofsd.
func bootVirtiofs(t *testing.B, dir string) bare {
	work := t.TempDir()
	socket := filepath.Join(work, "socket")
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	descriptors := fmt.Sprintf("--rlimit-nofile=%d", min(limit.Max, 1<<20))
	daemon := exec.Command("/usr/libexec/virtiofsd", "--socket-path="+socket, "--shared-dir="+dir, "--cache=auto", "--sandbox=none", descriptors)
	if _, err := os.Stat(daemon.Path); err != nil { // up to version 7, QEMU came with its own
		daemon = exec.Command("/usr/lib/qemu/virtiofsd", "--socket-path="+socket, "-o", "source="+dir+",cache=auto,sandbox=chroot", descriptors)
	}
	if err := daemon.Start(); err != nil {
		t.Fatalf("%v; install virtiofsd", err)
	}
	t.Cleanup(func() {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	})
	box.Await(t, "virtiofsd to listen", func() bool {
		_, err := os.Stat(socket)
		return err == nil
	})
	m := bootBare(t, func(c *qemu.Config) {
		c.RAM, c.WriteRAM = filepath.Join(work, "ram"), true
		c.Extra = []string{"-chardev", "socket,id=fs,path=" + socket, "-device", "vhost-user-fs-device,chardev=fs,tag=project"}
	})
	m.Must("sudo mount -t virtiofs -o noatime project /mnt")
	return m
}
