package wall

import (
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/wire"
)

func (s *Sandbox) startProcess(plan Plan) error {
	s.remedy, s.fileless = namespaceRemedy("bwrap", plan.Program), true
	return s.runWithStreams(exec.Command(plan.Program, plan.bubblewrap(os.Getuid() == 0)...))
}

// bubblewrap returns bwrap's arguments. The guest program gets the capabilities
// to mount the share and make its interface, and gives them up before any command.
func (p Plan) bubblewrap(root bool) []string {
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
	for _, dir := range scratch {
		args = slices.Concat(args, above(dir), []string{"--tmpfs", dir, "--chmod", "1777", dir})
	}
	args = append(args, "--chmod", "0700", wire.Home)
	for _, m := range p.View.Mounts {
		args = append(args, above(m.Path)...)
		switch {
		case m.Link != "":
			args = append(args, "--symlink", m.Link, m.Path)
		case m.Hide == hideFolder:
			args = append(args, "--tmpfs", m.Path)
		case m.Hide == hideFile:
			args = append(args, "--ro-bind", "/dev/null", m.Path)
		default:
			args = append(args, "--ro-bind", m.Path, m.Path)
		}
	}
	return slices.Concat(args, above(wire.EnclosureProgram),
		[]string{"--ro-bind", p.Guest, wire.EnclosureProgram, "--ro-bind", p.Trust, guestTrust, "--chdir", "/", "--", wire.EnclosureProgram},
		p.enclosure(wire.Enclosure{HostFiles: true}))
}

// above makes the folders above path, which bwrap would otherwise close to other users.
func above(path string) []string {
	if i := strings.LastIndexByte(path, '/'); i > 0 {
		return []string{"--dir", path[:i]}
	}
	return nil
}
