//go:build linux

package guest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire"
)

// prepare does all that is the same for every sandbox of a template.
func (d *daemon) prepare(p wire.Prepare) error {
	if err := configureNetwork(); err != nil {
		return err
	}
	if hasSystemd() {
		if err := awaitSystemd(); err != nil {
			return err
		}
	}
	user, err := createAccount(p.UID, p.GID)
	if err != nil {
		return fmt.Errorf("create the user: %w", err)
	}
	d.mu.Lock()
	d.account = user
	d.mu.Unlock()

	resolver := wire.File{Path: "/etc/resolv.conf", Data: []byte("nameserver " + wire.GatewayIP + "\n")}
	if err := user.writeAll(slices.Concat(p.Files, pnpmSettings(), []wire.File{resolver})); err != nil {
		return err
	}
	provideSudo()
	user.ownGlobalPackages()
	user.provideRuntime()
	// An image has no udev to open these to everyone.
	for _, device := range []string{"/dev/fuse", "/dev/net/tun"} {
		_ = os.Chmod(device, 0o666)
	}
	if err := prepareShare(); err != nil {
		return fmt.Errorf("prepare the share: %w", err)
	}
	stopIntervalTimer()
	warmCaches()
	d.rehearse()
	user.warmFolders()
	unix.Sync()
	debug.FreeOSMemory()
	if p.EmulatedTemplate {
		freeze()
	}
	return nil
}

// warmCaches reads what most sandboxes run first. What is in memory when the
// template is saved costs no disk access later, and is shared by all its sandboxes.
func warmCaches() {
	command := exec.Command("/bin/sh", "-c", "/bin/true; env; bash -lc :; git version; sudo -V; cat /dev/null; ls /")
	command.Env = []string{"PATH=" + defaultPath, "LANG=C.UTF-8"}
	_ = command.Run()
}

// warmFolders has the kernel read what a set-up looks at, and where its new folders will go.
func (a account) warmFolders() {
	_ = a.makeDir(wire.Home + "/.config/git")
	for _, dir := range slices.Concat(filepath.SplitList(defaultPath), []string{"/", "/etc", "/var/lib", "/var/lib/jetable"}) {
		_, _ = os.ReadDir(dir)
	}
	_, _ = os.Stat("/var/lib/jetable/guest-only")
	for _, dir := range []string{"/", "/home", "/tmp", wire.Home} {
		if made, err := os.MkdirTemp(dir, ""); err == nil {
			_ = os.Remove(made)
		}
	}
}
