// Package container is the wall that runs an image with Podman or Docker.
package container

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/host/distro"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wall/enclosure"
	"github.com/jetable/jetable/internal/wire"
)

// maxProcesses limits the processes and threads of a container.
const maxProcesses = 4096

// Driver is the container wall.
type Driver struct{}

// Check implements driver.Driver.
func (Driver) Check(r driver.Request) (string, error) {
	for _, folder := range r.Shared {
		if err := checkShare(folder, os.Getenv); err != nil {
			return "", err
		}
	}
	engine := r.Settings.Engine
	if engine == "" {
		return enclosure.Find(r.Settings.Isolation, distro.Podman, "podman", "docker")
	}
	program, err := exec.LookPath(engine)
	if err != nil {
		return "", fmt.Errorf("the engine %q is not installed; install it, or change `engine` in config.toml", engine)
	}
	return program, nil
}

// Plan implements driver.Driver.
func (d Driver) Plan(ctx context.Context, r driver.Request) (driver.Plan, error) {
	p, err := enclosure.NewPlan(ctx, d, r, enclosure.SpareID, enclosure.SpareID)
	switch {
	case err != nil || !needsImport(p):
	case r.Image.Size == 0: // a trial's, which takes no time
		err = p.Tree.Import(ctx, p.Program)
	default:
		err = progress.Begin("giving the image to " + filepath.Base(p.Program) + ", once").End(p.Tree.Import(ctx, p.Program))
	}
	return enclosure.Pack(p, err)
}

// Start implements driver.Driver.
func (Driver) Start(ctx context.Context, plan driver.Plan, dir string) (*driver.Running, error) {
	return enclosure.Start(plan, func(s *enclosure.Sandbox, p enclosure.Plan) error { return launch(ctx, s, p, dir) })
}

// Try implements driver.Trier.
func (d Driver) Try(ctx context.Context, r driver.Request) error { return enclosure.Try(ctx, d, r) }

func launch(ctx context.Context, s *enclosure.Sandbox, plan enclosure.Plan, dir string) error {
	socket := filepath.Join(dir, "socket")
	if strings.ContainsAny(socket+plan.Guest+plan.Tree.Dir, ":,") {
		return errors.New("an engine cannot mount jetable's files from a path with a colon or a comma; set JETABLE_HOME to another")
	}
	listener, err := listen(socket)
	if err != nil {
		return err
	}
	defer os.Remove(socket)
	defer listener.Close()

	name := "jetable-" + strings.ToLower(rand.Text()[:12])
	s.Remedy = engineRemedy(plan.Program)
	s.Force = func() {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		_ = exec.CommandContext(ctx, plan.Program, "rm", "--force", name).Run()
	}
	// The engine is not killed with the supervisor. It removes the container once the guest has seen its streams close.
	if err := s.Run(exec.Command(plan.Program, arguments(plan, name, socket)...), syscall.SIGCONT); err != nil {
		return err
	}
	_ = listener.SetDeadline(time.Now().Add(2 * time.Minute))
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	if s.Accept(listener) != nil {
		plan.Tree.ForgetImport() // in case the image was pruned
		return errors.New("the engine did not start the container")
	}
	return nil
}

func engineRemedy(program string) string {
	return "See that `" + filepath.Base(program) + " run` works for you, and that /dev/fuse and /dev/net/tun are open to all."
}

// listen takes a path of any length. Only the folder keeps others from the socket.
func listen(path string) (*net.UnixListener, error) {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return listener, nil
}

// arguments returns the engine's. The guest program starts as root, to
// mount the share and make its interface, and is an ordinary user before any command.
func arguments(p enclosure.Plan, name, socket string) []string {
	memory := strconv.FormatInt(p.Common.Memory, 10)
	args := append(strings.Fields(`run --rm --network none --log-driver none --user 0 --workdir /
		--device /dev/fuse --device /dev/net/tun --cap-drop ALL --security-opt no-new-privileges
		--security-opt apparmor=unconfined --security-opt label=disable`), // their default profiles refuse every mount
		"--name", name, "--label", "jetable", "--pids-limit", strconv.Itoa(maxProcesses),
		"--cpus", strconv.Itoa(min(p.Common.CPUs, runtime.NumCPU())), "--memory", memory, "--memory-swap", memory,
		"--volume", p.Guest+":"+wire.EnclosureProgram+":ro", "--volume", p.Trust+":"+enclosure.GuestTrust+":ro",
		"--volume", socket+":"+wire.EnclosureSocket+":ro")
	for _, name := range []string{"SYS_ADMIN", "NET_ADMIN", "SETUID", "SETGID", "CHOWN", "FOWNER", "DAC_OVERRIDE"} {
		args = append(args, "--cap-add", name)
	}
	files := []string{"--http-proxy=false", "--no-hosts", "--init=false", "--rootfs", p.Tree.Files() + ":O"}
	if !isPodman(p.Program) {
		files = []string{"--init=false", "--pull", "never", p.Tree.Tag()}
	}
	return slices.Concat(args, files, []string{wire.EnclosureProgram}, p.Args(wire.Enclosure{Dial: true, Limited: true}))
}

func isPodman(program string) bool { return strings.HasPrefix(filepath.Base(program), "podman") }

// needsImport reports whether the engine must first be given the tree. Podman runs a folder as it is.
func needsImport(p enclosure.Plan) bool {
	return !isPodman(p.Program) && p.Tree.Importer() != p.Program
}

// checkShare refuses a folder that holds an engine's socket, whose user is as good as root.
func checkShare(folder string, getenv func(string) string) error {
	sockets := []string{"/run/docker.sock", "/var/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock"}
	for _, variable := range []string{"DOCKER_HOST", "CONTAINER_HOST"} {
		sockets = append(sockets, strings.TrimPrefix(getenv(variable), "unix://"))
	}
	for _, name := range []string{"docker.sock", "podman/podman.sock"} {
		sockets = append(sockets, filepath.Join(getenv("XDG_RUNTIME_DIR"), name))
	}
	for _, name := range []string{".docker/run/docker.sock", ".docker/desktop/docker.sock"} {
		sockets = append(sockets, filepath.Join(getenv("HOME"), name))
	}
	for _, socket := range sockets {
		if target, err := filepath.EvalSymlinks(socket); err == nil && filepath.IsAbs(socket) && hostpath.Within(folder, target) {
			return fmt.Errorf("cannot share %s: it holds %s, the socket of a container engine; share a folder without it", folder, target)
		}
	}
	return nil
}
