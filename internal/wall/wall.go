// Package wall starts the guest program behind the walls that are not a virtual
// machine, and hands back its streams. All that comes over them is hostile.
//
// No wall is given a shared folder or a network. The guest has only its streams,
// as in a machine, so the share and the gateway apply the same rules behind each.
package wall

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// A Plan is all that Start needs.
type Plan struct {
	Kind settings.Wall `json:"kind"`
	// Program is what Program returned, and Guest the path of the guest program.
	Program string `json:"program"`
	Guest   string `json:"guest"`
	// Trust is the folder that Trust returned.
	Trust string `json:"trust"`
	// View is what the process wall shows of the host.
	View View `json:"view,omitzero"`
	// Tree holds the image's files, for the other walls.
	Tree Tree `json:"tree,omitzero"`
	// CPUs and Memory limit a container.
	CPUs   int   `json:"cpus,omitempty"`
	Memory int64 `json:"memory,omitempty"`
}

// spareID is in the range that no distribution gives to a user or a service.
const spareID = 60700

// User returns the ids that commands run with.
func (p Plan) User() (uid, gid int) {
	switch {
	case p.Kind == settings.GVisor: // root of a kernel of its own, as in a machine
		return 0, 0
	case p.Kind == settings.Process && os.Getuid() != 0:
		return os.Getuid(), os.Getgid()
	}
	return spareID, spareID
}

// enclosure returns the guest program's arguments.
func (p Plan) enclosure(e wire.Enclosure) []string {
	e.Version = wire.Version
	e.UID, e.GID = p.User()
	text, _ := json.Marshal(e)
	return []string{wire.RoleEnclosed, string(text)}
}

// A Sandbox is a guest that waits for wire.Setup.
type Sandbox struct {
	Guest          *wire.Client
	Share, Network *net.UnixConn

	control *net.UnixConn
	command *exec.Cmd
	output  child.Tail
	done    chan struct{}
	// remedy says what most often keeps this wall from starting.
	remedy string
	// force ends a wall that did not end with its streams.
	force func()
	// fileless says that the wall writes nothing in the sandbox's folder.
	fileless bool
	held     []io.Closer
	kill     sync.Once
}

// Start starts a sandbox whose own files go in dir.
func Start(plan Plan, dir string) (*Sandbox, error) {
	s := &Sandbox{done: make(chan struct{})}
	s.force = func() { _ = syscall.Kill(-s.Pid(), syscall.SIGKILL) }
	err := errors.Join(os.MkdirAll(dir, 0o700), s.hold(plan.Tree))
	switch {
	case err != nil:
	case runtime.GOOS != "linux":
		err = errors.New("on macOS it runs only a command or an agent, on this terminal; use --isolation vm")
	case plan.Kind == settings.Process:
		err = s.startProcess(plan)
	case plan.Kind == settings.Container:
		err = s.startContainer(plan, dir)
	case plan.Kind == settings.GVisor:
		err = s.startGVisor(plan, dir)
	default:
		err = errors.New("this jetable does not know it")
	}
	if err == nil {
		s.Guest, err = wire.Connect(s.control)
	}
	if err != nil {
		return nil, s.Fail(fmt.Errorf("cannot start the %s wall: %w", plan.Kind, err))
	}
	return s, nil
}

// run starts the wall's program, which gets the signal if the supervisor dies.
func (s *Sandbox) run(command *exec.Cmd, signal syscall.Signal) error {
	command.Dir, command.Stderr, command.WaitDelay = "/", &s.output, time.Second
	if err := child.Start(command, signal); err != nil {
		return err
	}
	s.command = command
	go func() {
		_ = command.Wait()
		close(s.done)
	}()
	return nil
}

// runWithStreams is run for a program that passes descriptors on to the guest.
func (s *Sandbox) runWithStreams(command *exec.Cmd) (err error) {
	var theirs [3]*os.File
	for i, ours := range s.streams() {
		if *ours, theirs[i], err = child.SocketPair(); err != nil {
			return err
		}
		defer theirs[i].Close()
	}
	command.Stdin, command.Stdout, command.ExtraFiles = theirs[0], theirs[1], theirs[2:]
	command.Env = []string{} // the guest could read it
	return s.run(command, syscall.SIGKILL)
}

func (s *Sandbox) streams() [3]**net.UnixConn {
	return [3]**net.UnixConn{&s.control, &s.Network, &s.Share}
}

// Pid is that of the wall's program.
func (s *Sandbox) Pid() int { return s.command.Process.Pid }

// Done is closed when the guest has ended.
func (s *Sandbox) Done() <-chan struct{} { return s.done }

// Kill ends the guest, and returns when it can do nothing more and has let go of its files.
func (s *Sandbox) Kill() {
	if s.fileless { // the kernel takes a while to dismantle namespaces, and nobody need wait for that
		s.closeStreams()
		go s.end()
		return
	}
	s.end()
}

func (s *Sandbox) closeStreams() {
	for _, stream := range s.streams() {
		if *stream != nil {
			_ = (*stream).Close()
		}
	}
}

// end returns when nothing is left of the guest.
func (s *Sandbox) end() {
	s.kill.Do(func() {
		s.closeStreams()
		if s.command != nil && !s.endsWithin(10*time.Second) {
			s.force()
			s.endsWithin(10 * time.Second)
		}
		for _, held := range s.held {
			_ = held.Close()
		}
	})
}

func (s *Sandbox) endsWithin(limit time.Duration) bool {
	select {
	case <-s.done:
		return true
	case <-time.After(limit):
		return false
	}
}

// Fail ends the guest, and returns err with what the wall printed and the likely remedy.
func (s *Sandbox) Fail(err error) error {
	s.end()
	if _, answered := errors.AsType[*wire.Refusal](err); answered {
		return err
	}
	if s.Guest != nil { // how the stream broke tells the user nothing
		err = errors.New("the wall did not start, and nothing was run")
	}
	for _, text := range []string{s.output.String(), s.remedy} {
		if text != "" {
			err = fmt.Errorf("%w\n%s", err, text)
		}
	}
	return err
}

// namespaceRemedy lets one program make user namespaces, and leaves the restriction on for the rest.
func namespaceRemedy(profile, program string) string {
	return fmt.Sprintf(`This wall needs a user namespace. Ubuntu 24.04 and later restrict those with AppArmor; to allow this one program:
  echo 'abi <abi/4.0>, profile %[1]s "%[2]s" flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/%[1]s
  sudo apparmor_parser -r /etc/apparmor.d/%[1]s
Elsewhere see that the sysctl user.max_user_namespaces is not 0. --isolation vm needs neither.`, profile, program)
}
