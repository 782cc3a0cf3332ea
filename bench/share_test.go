//go:build linux

package bench

import (
	"archive/tar"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/test/fixture/box"
)

// A side is a copy of the repository in some guest.
type side struct {
	guest interface{ Must(script string) string }
	dir   string
}

// The scripts run as root, which is who owns the files that virtiofsd shows.
const (
	dropCaches = "sync; echo 3 > /proc/sys/vm/drop_caches; sleep 1"
	gitStatus  = `test -z "$(git -c safe.directory='*' -c core.checkStat=minimal -c core.trustctime=false status --porcelain)"`
	readTree   = "find . -name .git -prune -o -type f -print0 | xargs -0 cat > /dev/null"
	burst      = "cp -r /var/tmp/small burst; rm -r burst"
)

// seconds times a script inside the guest, after an untimed one. Asking for the free space waits until the host has all.
func (s side) seconds(t testing.TB, before, script string) float64 {
	out := s.guest.Must(fmt.Sprintf("sudo bash -e <<'END'\ncd %s\n%s\na=$EPOCHREALTIME\n%s\nstat -f . > /dev/null\necho $a $EPOCHREALTIME\nEND", s.dir, before, script))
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
		middle = append(middle, median(all))
	}
	return middle
}

// sized returns a number of files, or with -short a twentieth of it, to try a benchmark out.
func sized(files int) int {
	if testing.Short() {
		return files / 20
	}
	return files
}

// perPart is the most files that one virtiofsd is given. It keeps a descriptor for
// each file and folder that the guest knows, and a process may be limited to 20,000.
const perPart = 14000

func BenchmarkShare(t *testing.B) {
	t.Run("small", func(t *testing.B) { benchmarkShare(t, sized(7000), sized(500), 5) })
	t.Run("large", func(t *testing.B) { benchmarkShare(t, sized(70000), sized(5000), 3) })
}

func benchmarkShare(t *testing.B, files, made, rounds int) {
	b := box.New(t)
	parts := make([]string, 1+(files-1)/sized(perPart))
	for i := range parts {
		parts[i] = fmt.Sprintf("src%d", i)
		writeSources(b, parts[i], files/len(parts))
	}
	b.Host(fmt.Sprintf(`sleep 1; git init -q; git -c core.bigFileThreshold=1 -c core.compression=1 add -A # straight into a pack
		git -c gc.auto=0 commit -qm first; git repack -dq; git ls-files | sed -n 1,%dp | tar cf .git/small.tar -T -; sync -f .`, made))
	sandbox := b.Start("--offline")
	ours, disk, peer := side{sandbox, b.Project}, side{sandbox, "/var/tmp/repository"}, side{bootVirtiofs(t, b.Project, parts), "/mnt"}
	const local, slow = "the guest's disk", "virtiofsd"
	report := func(what string, times []float64, peer string, atMost float64) {
		figure{what: fmt.Sprintf("%d files, %s", files, what), unit: "s", ours: times[0], peer: peer, theirs: times[1], atMost: atMost}.print()
	}

	compare(t, 1, "mkdir /var/tmp/small; tar xf .git/small.tar -C /var/tmp/small", "git --version > /dev/null", ours, peer)
	times := compare(t, 2*rounds-1, "", burst, ours, peer, side{sandbox, "/var/tmp"})
	what := fmt.Sprintf("create and delete %d", made)
	report(what, times, slow, 1)
	report(what, []float64{times[0], times[2]}, local, 2.5)

	report("first git status", compare(t, rounds, dropCaches, gitStatus, ours, peer), slow, 1)
	if len(parts) == 1 {
		report("first read", compare(t, (rounds+1)/2, dropCaches, readTree, ours, peer), slow, 1)
	} else { // the parts are alike, and each has a virtiofsd to itself
		part := side{peer.guest, peer.dir + "/" + parts[0]}
		times = compare(t, 1, dropCaches, readTree, ours, part)
		times[1] *= float64(len(parts))
		report("first read", times, fmt.Sprintf("%s, taken as %d times one part", slow, len(parts)), 1)
	}

	ours.seconds(t, "cp -a . "+disk.dir+"; sync", gitStatus)
	disk.seconds(t, "", gitStatus)
	report("warm git status", compare(t, 3*rounds, "", gitStatus, ours, disk), local, 1.2)
	report("warm read", compare(t, 5, "", readTree, ours, disk), local, 1.2)
}

// BenchmarkUnpack does to the share what installing dependencies does.
func BenchmarkUnpack(t *testing.B) {
	t.Run("small", func(t *testing.B) { benchmarkUnpack(t, sized(30000)) })
	t.Run("large", func(t *testing.B) { benchmarkUnpack(t, sized(300000)) })
}

// waits returns how often programs have waited for the host.
func waits(t testing.TB, sandbox *box.Sandbox) (count float64) {
	out := sandbox.Must(`python3 -c 'import os; print(int(os.getxattr(".", "system.jetable.waits")))'`)
	if _, err := fmt.Sscan(out, &count); err != nil {
		t.Fatal(out, err)
	}
	return count
}

func benchmarkUnpack(t *testing.B, files int) {
	b := box.New(t)
	var archive bytes.Buffer
	w, content := tar.NewWriter(&archive), bytes.Repeat([]byte("module.exports = 1\n"), 50)
	for i := range files {
		header := tar.Header{Name: fmt.Sprintf("packages/%d/lib/%d.js", i/20, i), Size: int64(len(content)), Mode: 0o644, ModTime: time.Unix(1e9, 0)}
		if err := w.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
		_, _ = w.Write(content) // the next call reports a failure
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	b.Write("packages.tar", archive.String())
	sandbox := b.Start("--offline", "--guest-only", "node_modules")
	sandbox.Must("mkdir shared node_modules /var/tmp/disk; cp packages.tar /var/tmp")
	mounted := b.Start("--offline", "--guest-only", "node_modules", "--guest-disk")
	mounted.Must("mkdir node_modules; cp packages.tar /var/tmp")
	// Only root's tar would set each file's owner and mode. As one command, the large size would be taken for a hang.
	steps := []string{"tar xf /var/tmp/packages.tar --no-same-owner --no-same-permissions", "git -c safe.directory='*' status -uall > /dev/null", "rm -rf packages"}
	before := waits(t, sandbox)
	var times [4]float64
	for i, s := range []side{{sandbox, "/var/tmp/disk"}, {sandbox, "node_modules"}, {sandbox, "shared"}, {mounted, "node_modules"}} {
		for _, step := range steps {
			times[i] += s.seconds(t, "test -d .git || git init -q", step)
		}
	}
	figure{what: "waits for the host", unit: "in all", ours: waits(t, sandbox) - before, peer: "the files unpacked", theirs: float64(2 * files), atMost: 0.1}.print()
	for i, where := range []string{"a guest-only folder", "the share", "a guest-only folder on the guest's disk"} {
		what := fmt.Sprintf("unpack, git status and delete %d files in %s", files, where)
		figure{what: what, unit: "s", ours: times[i+1], peer: "the guest's disk", theirs: times[0], atMost: 2}.print()
	}
}

// writeSources writes a tree with the proportions of a large project: eight
// files to a folder, most of them small, 12 kB on average.
func writeSources(b *box.Box, top string, files int) {
	random := rand.New(rand.NewPCG(1, 1))
	dirs := []string{top}
	for i := range files {
		if i%8 == 7 {
			dirs = append(dirs, fmt.Sprintf("%s/part%d", dirs[len(dirs)/6], len(dirs)))
		}
		lines := 1 + int(150*random.ExpFloat64()*(0.3+random.ExpFloat64()*1.7))
		b.Write(fmt.Sprintf("%s/file%d.go", dirs[len(dirs)-1], i), strings.Repeat(fmt.Sprintf("// This is a line of file number %06d.\n", i), lines))
	}
}

// bootVirtiofs boots a machine that has dir at /mnt through virtiofsd. Where
// dir has several parts, each is mounted from a virtiofsd of its own.
func bootVirtiofs(t *testing.B, dir string, parts []string) bare {
	work, mounts := t.TempDir(), []string{"."}
	if len(parts) > 1 {
		mounts = append(mounts, parts...)
	}
	var devices, script []string
	for i, mount := range mounts {
		tag := fmt.Sprintf("fs%d", i)
		socket := filepath.Join(work, tag)
		startVirtiofsd(t, filepath.Join(dir, mount), socket)
		devices = append(devices, "-chardev", "socket,id="+tag+",path="+socket, "-device", "vhost-user-fs-device,chardev="+tag+",tag="+tag)
		script = append(script, "sudo mount -t virtiofs -o noatime "+tag+" /mnt/"+mount)
	}
	m := bootBare(t, func(c *qemu.Config) { c.RAM, c.Extra = filepath.Join(work, "ram"), devices })
	m.Must(strings.Join(script, "\n"))
	return m
}

func startVirtiofsd(t *testing.B, dir, socket string) {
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
}
