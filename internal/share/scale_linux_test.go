package share_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// inMemory runs the calling test again in a process of its own, in which it
// returns a folder on a tmpfs that ends with the process. In the first it returns "".
func inMemory(t testing.TB) string {
	const variable = "JETABLE_TEST_TMPFS"
	if dir := os.Getenv(variable); dir != "" {
		check(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "nr_inodes=0"))
		return dir
	}
	command := exec.Command("/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$", "-test.bench=^"+t.Name()+"$", "-test.benchtime=1x")
	command.Env = append(os.Environ(), variable+"="+t.TempDir())
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := command.CombinedOutput()
	t.Logf("%s%v of processor time", output, command.ProcessState.UserTime()+command.ProcessState.SystemTime())
	check(t, err)
	return ""
}

func heapInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// kernelHolds counts this process's descriptors and inotify watches.
func kernelHolds(t testing.TB) (descriptors, watches int) {
	open, err := filepath.Glob("/proc/self/fdinfo/*")
	check(t, err)
	for _, path := range open {
		info, _ := os.ReadFile(path) // the descriptor that listed them is gone
		watches += bytes.Count(info, []byte("inotify wd:"))
	}
	return len(open), watches
}

func TestALargeTreeCostsNoDescriptors(t *testing.T) { walkLargeTree(t, 100_000) }

// BenchmarkAMillionFiles is that test at its full size, which takes half a minute.
func BenchmarkAMillionFiles(b *testing.B) { walkLargeTree(b, 1_000_000) }

// walkLargeTree lists all files of a tree, reads and writes some, and checks what that leaves the host holding.
func walkLargeTree(t testing.TB, files int) {
	const perTop, perFolder = 200, 25
	folders, tops := files/perFolder, files/perFolder/perTop
	root := inMemory(t)
	if root == "" {
		return
	}
	folder := func(i int) string { return fmt.Sprintf("package%d/part%d", i/perTop, i%perTop) }
	for i := range folders {
		check(t, os.MkdirAll(filepath.Join(root, folder(i)), 0o755))
		dir, err := os.Open(filepath.Join(root, folder(i)))
		check(t, err)
		for j := range perFolder {
			if err := unix.Mknodat(int(dir.Fd()), "source"+strconv.Itoa(j)+".go", unix.S_IFREG|0o644, 0); err != nil {
				t.Fatal(err)
			}
		}
		check(t, dir.Close())
	}
	// The limit holds also at moments when nothing counts.
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 48, Max: 48}))
	g := start(t, share.Folder{Host: root})
	heap := heapInUse()
	descriptors, _ := kernelHolds(t)

	listed := 0
	g.must(list("."))
	for i := range tops {
		g.must(fsproto.Request{Op: fsproto.OpList, Path: filepath.Dir(folder(i * perTop)), Size: 1 << 20})
		for _, m := range g.listings {
			for _, attr := range fsproto.Entries(m.Data) {
				if !attr.IsDir() {
					listed++
				}
			}
		}
		for j := 0; j < perTop; j += 10 {
			g.must(read(folder(i*perTop+j)+"/source0.go"), write(folder(i*perTop+j)+"/source1.go", "x"))
		}
		g.listings, g.events = nil, nil
	}
	if listed != files {
		t.Fatalf("the guest heard of %d files out of %d", listed, files)
	}
	last := folder(folders-1) + "/source2.go"
	plant(t, root, last+"=new")
	g.await(last, sized(3))

	grown := heapInUse() - heap
	open, watches := kernelHolds(t)
	t.Logf("%d more descriptors, %d watches, %d bytes for each file", open-descriptors, watches, grown/files)
	if open > descriptors+8 || watches > 1+tops+folders || grown > 160*files {
		t.Error("that is too much")
	}
	g.must(fsproto.Request{Op: fsproto.OpUnwatch, Path: "."}, stat("."))
	left := heapInUse() - heap
	if _, watches = kernelHolds(t); watches > 0 || left > grown/4 {
		t.Errorf("%d watches and %d bytes outlast the guest's listings", watches, left)
	}
}
