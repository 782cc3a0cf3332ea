//go:build linux

package guest

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire"
)

const systemd = "/usr/lib/systemd/systemd"

// Each of these is a process, which emulation makes dear, for hardware that the machine lacks.
const (
	idleGenerators = "debug getty gpt-auto hibernate-resume run ssh system-update tpm2"
	idleUnits      = `dev-hugepages.mount sys-fs-fuse-connections.mount sys-kernel-config.mount sys-kernel-debug.mount
		sys-kernel-tracing.mount modprobe@.service systemd-remount-fs.service systemd-journal-flush.service
		systemd-tmpfiles-setup-dev-early.service systemd-update-done.service`
)

func hasSystemd() bool {
	return unix.Access(systemd, unix.X_OK) == nil && unix.Access(wire.NoSystemd, unix.F_OK) != nil
}

func becomeSystemd() error {
	var masks []wire.File
	for name := range strings.FieldsSeq(idleGenerators) {
		masks = append(masks, wire.File{Path: "/run/systemd/system-generators/systemd-" + name + "-generator", Link: "/dev/null"})
	}
	for name := range strings.FieldsSeq(idleUnits) {
		masks = append(masks, wire.File{Path: "/run/systemd/system/" + name, Link: "/dev/null"})
	}
	// Commands share systemd's own scope with the daemon, and by default it stops them all when one is killed for its memory.
	policy := wire.File{Path: "/run/systemd/system/init.scope.d/jetable.conf", Data: []byte("[Scope]\nOOMPolicy=continue\n")}
	if err := (account{}).writeAll(append(masks, policy)); err != nil {
		return err
	}
	return syscall.Exec(systemd, []string{"/sbin/init"}, nil)
}

func awaitSystemd() error {
	err := await(func() error { return unix.Access("/run/systemd/private", unix.F_OK) })
	if err != nil {
		return fmt.Errorf("cannot reach systemd: %w", err)
	}
	// A service that fails or never settles leaves a machine that is still of use.
	command := exec.Command("/usr/bin/systemctl", "is-system-running", "--wait")
	if err := command.Start(); err != nil {
		return err
	}
	defer time.AfterFunc(90*time.Second, func() { _ = command.Process.Kill() }).Stop()
	_ = command.Wait()
	return nil
}
