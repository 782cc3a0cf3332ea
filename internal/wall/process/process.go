// Package process is the wall that runs this computer's own programs, in bubblewrap's namespaces.
package process

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/distro"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wall/enclosure"
	"github.com/jetable/jetable/internal/wall/view"
	"github.com/jetable/jetable/internal/wire"
)

// Driver is the process wall of Linux.
type Driver struct{}

// Check implements driver.Driver.
func (Driver) Check(r driver.Request) (string, error) {
	program, err := enclosure.Find(r.Settings.Isolation, distro.Bubblewrap, "bwrap")
	return program, cmp.Or(err, enclosure.CheckDevice("/dev/fuse", "fuse"), enclosure.CheckDevice("/dev/net/tun", "tun"))
}

// Plan implements driver.Driver.
func (d Driver) Plan(ctx context.Context, r driver.Request) (driver.Plan, error) {
	uid, gid := os.Getuid(), os.Getgid()
	if uid == 0 {
		uid, gid = enclosure.SpareID, enclosure.SpareID
	}
	return enclosure.Pack(enclosure.NewPlan(ctx, d, r, uid, gid))
}

// Start implements driver.Driver.
func (Driver) Start(_ context.Context, plan driver.Plan, _ string) (*driver.Running, error) {
	return enclosure.Start(plan, func(s *enclosure.Sandbox, p enclosure.Plan) error {
		s.Remedy, s.Fileless = enclosure.NamespaceRemedy("bwrap", p.Program), true
		return s.RunWithStreams(exec.Command(p.Program, bubblewrap(p, os.Getuid() == 0)...))
	})
}

// Try implements driver.Trier.
func (d Driver) Try(ctx context.Context, r driver.Request) error { return enclosure.Try(ctx, d, r) }

// bubblewrap returns bwrap's arguments. The guest program gets the capabilities
// to mount the share and make its interface, and gives them up before any command.
func bubblewrap(p enclosure.Plan, root bool) []string {
	args := strings.Fields(`--die-with-parent --as-pid-1 --unshare-pid --unshare-net --unshare-ipc --unshare-uts --unshare-cgroup-try
		--cap-drop ALL --cap-add CAP_SYS_ADMIN --cap-add CAP_NET_ADMIN --cap-add CAP_DAC_OVERRIDE`)
	if root {
		// In a user namespace of root's, commands would still own root's files. So they become another user.
		args = append(args, strings.Fields("--cap-add CAP_SETUID --cap-add CAP_SETGID --cap-add CAP_CHOWN --cap-add CAP_FOWNER")...)
	} else {
		args = append(args, "--unshare-user")
	}
	// Not --dev, for which bwrap nests a second user namespace that could mount nothing.
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty", "fuse", "net/tun"} {
		args = slices.Concat(args, above("/dev/"+name), []string{"--dev-bind", "/dev/" + name, "/dev/" + name})
	}
	args = append(args, strings.Fields(`--proc /proc --symlink pts/ptmx /dev/ptmx --symlink /proc/self/fd /dev/fd
		--symlink fd/0 /dev/stdin --symlink fd/1 /dev/stdout --symlink fd/2 /dev/stderr`)...)
	for _, dir := range view.Scratch {
		args = slices.Concat(args, above(dir), []string{"--tmpfs", dir, "--chmod", "1777", dir})
	}
	args = append(args, "--chmod", "0700", wire.Home)
	for _, m := range p.View.Mounts {
		args = append(args, above(m.Path)...)
		switch {
		case m.Link != "":
			args = append(args, "--symlink", m.Link, m.Path)
		case m.Hide == view.HideFolder:
			args = append(args, "--tmpfs", m.Path)
		case m.Hide == view.HideFile:
			args = append(args, "--ro-bind", "/dev/null", m.Path)
		default:
			args = append(args, "--ro-bind", m.Path, m.Path)
		}
	}
	return slices.Concat(args, above(wire.EnclosureProgram),
		[]string{"--ro-bind", p.Guest, wire.EnclosureProgram, "--ro-bind", p.Trust, enclosure.GuestTrust, "--chdir", "/", "--", wire.EnclosureProgram},
		p.Args(wire.Enclosure{HostFiles: true}))
}

// above makes the folders above path, which bwrap would otherwise close to other users.
func above(path string) []string {
	if i := strings.LastIndexByte(path, '/'); i > 0 {
		return []string{"--dir", path[:i]}
	}
	return nil
}
