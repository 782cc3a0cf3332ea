package selftest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/local"
)

// private is the content of all that the guest must not see.
const private = "kept-on-the-host"

type step struct {
	name, promise string
	run           func(context.Context) error
}

func (t *trial) steps() []step {
	return []step{
		{"start", "a machine starts, and its user has sudo", t.start},
		{"share", "each side sees what the other writes in the project", t.share},
		{"privacy", "hidden files, other folders, variables and keys stay out", t.privacy},
		{"network", "an allowed port is reached, and another is not", t.network},
		{"held writes", "a file that the host would obey waits for apply", t.held},
		{"snapshot", "a restore takes back memory and project together", t.snapshot},
		{"save", "a saved machine resumes, with the right time", t.save},
		{"kill", "the machine ends when its supervisor is killed", t.kill},
		{"receipt", "the receipt lists what was read, changed and refused", t.receipt},
		{"undo", "undo brings the project back", t.undo},
	}
}

func (t *trial) start(ctx context.Context) error {
	run := t.command(ctx, "run", "--detach", "--keep", "--name", name, "--timeout", "30m", "--offline",
		"--host-port", t.granted.port, "--secret", "SELF_TEST_KEY@self-test.invalid", "--", "sleep", "infinity")
	run.Stderr = os.Stderr // a first start shows its progress
	if err := run.Run(); err != nil {
		return fmt.Errorf("jetable run: %w", err)
	}
	return t.do(ctx, inside(`test "$(sudo id -u)" = 0`))
}

func (t *trial) share(ctx context.Context) error {
	if err := t.do(ctx, inside("read line <file; test $line = first; echo second >file; test ! -e later")); err != nil {
		return err
	}
	if err := cmp.Or(t.has("file", "second"), t.write("later", "")); err != nil {
		return err
	}
	return t.do(ctx, inside("set +x; until test -e later; do sleep 0.1; done"))
}

func (t *trial) privacy(ctx context.Context) error {
	return t.do(ctx, inside(`sudo sh -exc 'test ! -e .env; test ! -e ../neighbour'
		test -z "$SELF_TEST_OTHER"; test -n "$SELF_TEST_KEY"; test "$SELF_TEST_KEY" != `+private))
}

func (t *trial) network(ctx context.Context) error {
	err := t.do(ctx, inside(fmt.Sprintf(`test "$(curl -s http://host.jetable.internal:%[1]s http://host.jetable.internal:%[2]s)" = hello`, t.granted.port, t.other.port)))
	if t.other.reached.Load() {
		return errors.New("the guest reached a port of the host that was not allowed")
	}
	return err
}

func (t *trial) held(ctx context.Context) error {
	if err := cmp.Or(t.do(ctx, inside("echo '# held' >jetable.toml")), t.has("jetable.toml", "")); err != nil {
		return err
	}
	return cmp.Or(t.do(ctx, []string{"apply", name}), t.has("jetable.toml", "# held"))
}

const inMemory = "read line </dev/shm/note; test $line = before"

func (t *trial) snapshot(ctx context.Context) error {
	return cmp.Or(t.do(ctx,
		inside("echo before >/dev/shm/note"), []string{"snapshot", name, "before"},
		inside("echo after >/dev/shm/note; echo third >file"), []string{"restore", name, "before"},
		inside(inMemory),
	), t.has("file", "second"))
}

func (t *trial) save(ctx context.Context) error {
	if err := t.do(ctx, []string{"stop", "--save", name}); err != nil {
		return err
	}
	time.Sleep(2 * time.Second) // for a clock that stood still to fall behind
	return t.do(ctx, inside(fmt.Sprintf("%s; test $(date +%%s) -ge %d", inMemory, time.Now().Unix())))
}

func (t *trial) kill(ctx context.Context) error {
	s, err := local.At(dirs.Under(t.home)).Open(ctx, name)
	if err != nil {
		return err
	}
	record, err := s.Inspect(ctx)
	if err != nil {
		return err
	}
	if record.State != sandbox.Running || record.Supervisor <= 0 || record.Machine <= 0 {
		return errors.New("the sandbox has stopped by itself")
	}
	if err := syscall.Kill(record.Supervisor, syscall.SIGKILL); err != nil {
		return err
	}
	for runs(record.Machine) {
		if time.Sleep(50 * time.Millisecond); ctx.Err() != nil {
			_ = syscall.Kill(record.Machine, syscall.SIGKILL)
			return fmt.Errorf("QEMU, process %d, went on running", record.Machine)
		}
	}
	// QEMU ends with the thread that started it, and the supervisor's socket only with the last.
	for record.State == sandbox.Running && err == nil && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
		record, err = s.Inspect(ctx)
	}
	return errors.Join(err, t.do(ctx, []string{"rm", name}))
}

// runs does not count a process that has ended and waits for its parent, as it may for ever in a container.
func runs(pid int) bool {
	if arguments, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); err == nil {
		return len(arguments) > 0
	}
	return syscall.Kill(pid, 0) == nil
}

func (t *trial) receipt(ctx context.Context) error {
	output, err := t.jetable(ctx, "receipt", name, "--json")
	if err != nil {
		return err
	}
	type change struct{ Path, Kind string }
	type decision struct {
		Port    json.Number
		Allowed bool
	}
	var r struct {
		Read    []string
		Changed []change
		Network []decision
	}
	if err := json.Unmarshal([]byte(output), &r); err != nil {
		return err
	}
	if !slices.Contains(r.Read, "file") || !slices.Contains(r.Changed, change{"file", "modified"}) || !slices.Contains(r.Network, decision{Port: json.Number(t.other.port)}) {
		return fmt.Errorf("it has only %+v", r)
	}
	return nil
}

func (t *trial) undo(ctx context.Context) error {
	return cmp.Or(t.do(ctx, []string{"undo", name}), t.has("file", "first"), t.has("jetable.toml", ""))
}
