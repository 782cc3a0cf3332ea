//go:build linux

package guest

import (
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/guest/slack"
	"github.com/jetable/jetable/internal/wire"
)

// An emulator translates code when it first runs, and a restored machine has run
// none. Nearly all of its start is translation, so what counts is how much
// different code runs before the command does, and on how many processors.

const (
	systemdGroup = "/sys/fs/cgroup/init.scope"
	frozenGroup  = systemdGroup + "/jetable-frozen"
	journalGroup = "/sys/fs/cgroup/system.slice/systemd-journald.service"
	// headStart is how long the first command has the machine to itself.
	headStart = time.Second
)

// frozen is set in an emulated template, until a copy of it is first spoken to.
var frozen atomic.Bool

// freeze is the last step before an emulated template is saved. It stops systemd and its
// journal, which would answer the new clock, name and mounts with a third of all the code of a start.
func freeze() {
	for _, path := range []string{"/etc/hostname", "/etc/hosts"} { // so that the set-up has nothing to cut off
		_ = os.WriteFile(path, nil, 0o644)
	}
	_ = os.WriteFile("/proc/sys/kernel/timer_migration", []byte("0"), 0)
	unix.Sync()
	slack.Loosen()
	if os.Mkdir(frozenGroup, 0o755) == nil {
		_ = os.WriteFile(frozenGroup+"/cgroup.procs", []byte("1"), 0)
		_ = os.WriteFile(frozenGroup+"/cgroup.freeze", []byte("1"), 0)
		_ = os.WriteFile(journalGroup+"/cgroup.freeze", []byte("1"), 0)
	}
	frozen.Store(true)
}

// thaw has another processor translate what every command needs, while this one does the set-up.
func (d *daemon) thaw() {
	if !frozen.CompareAndSwap(true, false) {
		return
	}
	go d.rehearse()
	time.AfterFunc(headStart, func() {
		if _, err := os.Stat(frozenGroup); err == nil {
			_ = os.WriteFile(journalGroup+"/cgroup.freeze", []byte("0"), 0)
			_ = os.WriteFile(systemdGroup+"/cgroup.procs", []byte("1"), 0)
			_ = os.Remove(frozenGroup)
		}
	})
}

// rehearse goes through the start and the end of a process: fork, exec, the dynamic loader and exit.
func (d *daemon) rehearse() {
	p, err := d.start(wire.Exec{Args: []string{"/bin/true"}, Dir: "/"})
	if err != nil {
		return
	}
	_, _ = io.Copy(io.Discard, p.ours[1])
	awaitChild(p.pid, func() {})
	closeAll(p.ours)
}
