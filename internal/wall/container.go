package wall

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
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

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// MaxProcesses limits the processes and threads of a container.
const MaxProcesses = 4096

func (s *Sandbox) startContainer(plan Plan, dir string) error {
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
	s.remedy = engineRemedy(plan.Program)
	s.force = func() {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		_ = exec.CommandContext(ctx, plan.Program, "rm", "--force", name).Run()
	}
	// The engine is not killed with the supervisor. It removes the container once the guest has seen its streams close.
	if err := s.run(exec.Command(plan.Program, plan.container(name, socket)...), syscall.SIGCONT); err != nil {
		return err
	}
	_ = listener.SetDeadline(time.Now().Add(2 * time.Minute))
	go func() {
		<-s.done
		_ = listener.Close()
	}()
	for _, stream := range s.streams() {
		if *stream, err = listener.AcceptUnix(); err != nil {
			plan.Tree.forgetImport() // in case the image was pruned
			return errors.New("the engine did not start the container")
		}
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

// container returns the engine's arguments. The guest program starts as root, to
// mount the share and make its interface, and is an ordinary user before any command.
func (p Plan) container(name, socket string) []string {
	memory := strconv.FormatInt(p.Memory, 10)
	args := append(strings.Fields(`run --rm --network none --log-driver none --user 0 --workdir /
		--device /dev/fuse --device /dev/net/tun --cap-drop ALL --security-opt no-new-privileges
		--security-opt apparmor=unconfined --security-opt label=disable`), // their default profiles refuse every mount
		"--name", name, "--label", "jetable", "--pids-limit", strconv.Itoa(MaxProcesses),
		"--cpus", strconv.Itoa(min(p.CPUs, runtime.NumCPU())), "--memory", memory, "--memory-swap", memory,
		"--volume", p.Guest+":"+wire.EnclosureProgram+":ro", "--volume", p.Trust+":"+guestTrust+":ro",
		"--volume", socket+":"+wire.EnclosureSocket+":ro")
	for _, name := range []string{"SYS_ADMIN", "NET_ADMIN", "SETUID", "SETGID", "CHOWN", "FOWNER", "DAC_OVERRIDE"} {
		args = append(args, "--cap-add", name)
	}
	files := []string{"--http-proxy=false", "--no-hosts", "--init=false", "--rootfs", p.Tree.Files() + ":O"}
	if !isPodman(p.Program) {
		files = []string{"--init=false", "--pull", "never", p.Tree.tag()}
	}
	return slices.Concat(args, files, []string{wire.EnclosureProgram}, p.enclosure(wire.Enclosure{Dial: true, Limited: true}))
}

func isPodman(program string) bool { return strings.HasPrefix(filepath.Base(program), "podman") }

func (t Tree) tag() string        { return "jetable-files:" + filepath.Base(t.Dir) }
func (t Tree) importMark() string { return filepath.Join(t.Dir, "imported") }
func (t Tree) forgetImport()      { _ = os.Remove(t.importMark()) }

// NeedsImport reports whether Import must come before Start. Podman runs a folder as it is.
func (p Plan) NeedsImport() bool {
	engine, _ := os.ReadFile(p.Tree.importMark())
	return p.Kind == settings.Container && !isPodman(p.Program) && string(engine) != p.Program
}

// Import makes the tree an image of the engine's.
func (p Plan) Import(ctx context.Context) error {
	if exec.CommandContext(ctx, p.Program, "image", "inspect", p.Tree.tag()).Run() != nil {
		archive, packer := io.Pipe()
		defer archive.Close()
		go func() { packer.CloseWithError(p.Tree.pack(packer)) }()
		command := exec.CommandContext(ctx, p.Program, "import", "-", p.Tree.tag())
		command.Stdin = archive
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s cannot import the image: %w; see that `%[1]s info` works for you\n%[3]s", filepath.Base(p.Program), err, output)
		}
	}
	return os.WriteFile(p.Tree.importMark(), []byte(p.Program), 0o600)
}

// CheckShare refuses a folder that holds an engine's socket, whose user is as good as root.
func CheckShare(folder string, getenv func(string) string) error {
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
