//go:build linux

// Package sharefs mounts the host's shared folders in the guest.
//
// One FUSE mount, made before the memory template is saved, holds all folders,
// and Attach binds each to its path. The kernel caches names, attributes,
// listings and pages without expiry, files are never opened or flushed with the
// host, and the host says when something changes. Nothing here enforces a rule.
//
// The file system is served by a child process. In the process that starts
// commands it could deadlock: a forked child that enters the share holds up its
// parent's garbage collector, which holds up the answer.
package sharefs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// At shutdown, systemd spares a process whose name starts with @, so the share lasts until it is unmounted.
const childName = "@jetable-sharefs"

// Main serves the file system and exits, if Prepare started this process for
// that. Otherwise it returns. Call it first in main.
func Main() {
	if len(os.Args) != 4 || os.Args[0] != childName {
		return
	}
	err := serve(3, 4, 5, Dirs{Mount: os.Args[1], GuestOnly: os.Args[2]}, Place(os.Args[3]))
	_ = unix.Close(3) // or a thread that waits for an answer of ours could never exit
	if err != nil {
		fmt.Fprintln(os.Stderr, childName+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Dirs are the folders that the share needs in the guest.
type Dirs struct {
	Mount     string // for the one FUSE mount
	GuestOnly string // on the guest's disk, for the content of guest-only folders; empty to leave that with the host
}

// FS is the mounted file system.
type FS struct {
	dirs  Dirs
	child *exec.Cmd

	mu       sync.Mutex
	control  *os.File
	folders  []fsproto.FolderInfo
	attached []string
}

// A Place is where the server runs.
type Place string

// In a Machine or an Enclosure, bursts of changes do not wait for the host, so call Sync before the sandbox ends.
const (
	Machine   Place = "machine"
	Enclosure Place = "enclosure"
	// Outside of the sandbox, nothing tells it of a command's end, so every change waits.
	Outside Place = "outside"
)

// Prepare mounts a machine's file system, which is empty until Connect. It needs root, and takes over
// and closes the stream to the host.
func Prepare(stream *os.File) (*FS, error) {
	return PrepareIn(stream, Dirs{Mount: "/run/jetable/share", GuestOnly: "/var/lib/jetable/guest-only"}, Machine)
}

// PrepareIn is Prepare for any place.
func PrepareIn(stream *os.File, dirs Dirs, place Place) (*FS, error) {
	defer stream.Close()
	device, err := mountDevice(dirs.Mount)
	if err != nil {
		return nil, fmt.Errorf("cannot mount the share: %w", err)
	}
	fs := &FS{dirs: dirs}
	if err := errors.Join(fs.startChild(device, stream, place), device.Close()); err != nil {
		_ = unix.Unmount(dirs.Mount, unix.MNT_DETACH)
		return nil, fmt.Errorf("cannot start the share's server: %w", err)
	}
	var st unix.Stat_t
	if err := unix.Stat(dirs.Mount, &st); err != nil {
		return nil, errors.Join(fmt.Errorf("the share's server does not answer: %w", err), fs.Close())
	}
	// Fewer and larger reads; the default only costs speed.
	readAhead := fmt.Sprintf("/sys/class/bdi/%d:%d/read_ahead_kb", unix.Major(st.Dev), unix.Minor(st.Dev))
	_ = os.WriteFile(readAhead, []byte(strconv.Itoa(fsproto.MaxData>>10)), 0)
	return fs, nil
}

func mountDevice(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	fd, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("/dev/fuse: %w", err)
	}
	device := os.NewFile(uintptr(fd), "/dev/fuse")
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=%d,group_id=%d,allow_other,default_permissions,max_read=%d",
		fd, os.Getuid(), os.Getgid(), fsproto.MaxData)
	if err := unix.Mount("jetable", dir, "fuse.jetable", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOATIME, options); err != nil {
		return nil, errors.Join(err, device.Close())
	}
	return device, nil
}

func (fs *FS) startChild(device, stream *os.File, place Place) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	fs.control = os.NewFile(uintptr(pair[0]), "control")
	theirs := os.NewFile(uintptr(pair[1]), "control")
	defer theirs.Close()
	fs.child = &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{childName, fs.dirs.Mount, fs.dirs.GuestOnly, string(place)},
		Dir: "/", Stderr: os.Stderr, ExtraFiles: []*os.File{device, theirs, stream},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := fs.child.Start(); err != nil {
		return errors.Join(err, fs.control.Close())
	}
	go keepRunning(fs.child.Process)
	return nil
}

// keepRunning continues the server whenever it is stopped, as by `kill -STOP -1`, until it ends.
// Whoever it was answering could otherwise not even be killed.
func keepRunning(server *os.Process) {
	for {
		var info unix.Siginfo
		// A server that has ended is no longer a child that can stop, so this fails then.
		if err := unix.Waitid(unix.P_PID, server.Pid, &info, unix.WSTOPPED, nil); err == nil {
			_ = server.Signal(unix.SIGCONT)
		} else if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// Connect greets the host. After Pause, that may be another process that serves the same folders.
func (fs *FS) Connect() error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	answer, err := fs.command(commandConnect, "")
	var welcome fsproto.Welcome
	if err == nil {
		err = welcome.Decode(answer)
	}
	if err != nil {
		return fmt.Errorf("cannot reach the host's share: %w", err)
	}
	fs.folders = welcome.Folders
	return nil
}

// Pause makes the stream silent in both directions, so that the machine can be
// saved. Programs that need the host wait until Connect.
func (fs *FS) Pause() error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if _, err := fs.command(commandPause, ""); err != nil {
		return fmt.Errorf("cannot pause the share: %w", err)
	}
	return nil
}

// Sync returns once the host has every change that programs have finished, or
// with one that it could not take.
func (fs *FS) Sync() error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	_, err := fs.command(commandSync, "")
	return err
}

// Attach mounts each of the host's folders at the path of the same index, unless it is there already.
func (fs *FS) Attach(paths []string) error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if len(paths) != len(fs.folders) {
		return fmt.Errorf("cannot mount the share: the host has %d folders for %d paths", len(fs.folders), len(paths))
	}
	if _, err := fs.command(commandPaths, strings.Join(paths, "\x00")); err != nil {
		return fmt.Errorf("cannot mount the share: %w", err)
	}
	first := len(fs.attached) == 0
	for _, i := range OuterFirst(paths) {
		if slices.Contains(fs.attached, paths[i]) {
			continue
		}
		if err := bind(filepath.Join(fs.dirs.Mount, strconv.Itoa(i)), paths[i], fs.folders[i].ReadOnly); err != nil {
			return fmt.Errorf("cannot mount the share at %s: %w", paths[i], err)
		}
		fs.attached = append(fs.attached, paths[i])
	}
	if first {
		remountGuestOnly(fs.dirs.GuestOnly)
	}
	return nil
}

// OuterFirst returns the indexes of paths in the order in which to mount them.
func OuterFirst(paths []string) []int {
	order := make([]int, len(paths))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(paths[a]), len(paths[b])) })
	return order
}

// bind mounts source at target. Read-only is a courtesy to programs; the host enforces it.
func bind(source, target string, readOnly bool) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil || !readOnly {
		return err
	}
	return unix.Mount("", target, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOATIME, "")
}

// Close unmounts everything and ends the server.
func (fs *FS) Close() error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, path := range slices.Backward(fs.attached) {
		_ = unix.Unmount(path, unix.MNT_DETACH) // root may have done so already
	}
	// Force fails the requests in flight, or the server could not exit while it waits for one of its own.
	err := errors.Join(unix.Unmount(fs.dirs.Mount, unix.MNT_FORCE|unix.MNT_DETACH), fs.control.Close())
	_ = fs.child.Wait() // an init process may have reaped it
	return err
}

// command has the child do something, and returns its answer.
func (fs *FS) command(what byte, argument string) ([]byte, error) {
	fd := int(fs.control.Fd())
	for {
		err := unix.Send(fd, append([]byte{what}, argument...), unix.MSG_NOSIGNAL)
		if err == nil {
			break
		} else if !errors.Is(err, unix.EINTR) {
			return nil, fmt.Errorf("its server has ended: %w", err)
		}
	}
	answer := make([]byte, 4096)
	n, err := fs.control.Read(answer)
	switch {
	case err != nil:
		return nil, fmt.Errorf("its server has ended: %w", err)
	case answer[0] == answerFailed:
		return nil, errors.New(string(answer[1:n]))
	}
	return answer[1:n], nil
}
