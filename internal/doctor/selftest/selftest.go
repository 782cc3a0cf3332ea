// Package selftest tries jetable's main promises in a real sandbox, so that a user can
// confirm them on a processor, hypervisor or system where the project's tests have not run.
//
// It runs jetable as a user would, on a project and with settings of its own. It shares the
// user's images and templates, and its only servers are on loopback.
package selftest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
)

const (
	// name is the sandbox's.
	name = "test"
	// patience bounds each step but the first, which may have to build an image.
	patience = 3 * time.Minute
)

// A trial is one run of the self-test.
type trial struct {
	program string
	// home is jetable's, and outside holds the project.
	home, outside, project string
	granted, other         *server
}

// Run reports each step as it ends, and stops at the first that fails, since the later ones build on it.
func Run(ctx context.Context, d dirs.Dirs, report func(name, detail string, fault error)) (err error) {
	lock, err := disk.TryLock(filepath.Join(d.Data, "self-test.lock"))
	if err != nil {
		return fmt.Errorf("cannot run the self-test: %w", err)
	}
	defer lock.Close()
	t := &trial{home: filepath.Join(d.Data, "self-test")} // beside the images, which a kept sandbox links to
	if t.program, err = os.Executable(); err != nil {
		return err
	}
	t.clear() // what a killed run left
	defer t.clear()
	if err := t.prepare(d); err != nil {
		return fmt.Errorf("cannot prepare the self-test: %w", err)
	}
	for i, s := range t.steps() {
		limit := patience
		if i == 0 {
			limit = time.Hour
		}
		began := time.Now()
		stepCtx, cancel := context.WithTimeout(ctx, limit)
		err := s.run(stepCtx)
		if cancel(); ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if report(s.name, fmt.Sprintf("%s (%.1f s)", s.promise, time.Since(began).Seconds()), err); err != nil {
			return fmt.Errorf("the self-test could not confirm that %s; please report that, with the lines above", s.promise)
		}
	}
	return nil
}

func (t *trial) prepare(d dirs.Dirs) (err error) {
	if t.outside, err = os.MkdirTemp("", "jetable-self-test-"); err != nil {
		return err
	}
	t.project = filepath.Join(t.outside, "project")
	if t.granted, err = listen(); err != nil {
		return err
	}
	if t.other, err = listen(); err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll(t.home, 0o700), os.Symlink(d.Data, filepath.Join(t.home, "data")), os.Mkdir(t.project, 0o755),
		t.write("file", "first"), t.write(".env", private), t.write("../neighbour", private),
	)
}

func (t *trial) clear() {
	if _, err := os.Lstat(t.home); err == nil {
		_, _ = t.jetable(context.Background(), "rm", "--force", name)
	}
	_, _ = os.RemoveAll(t.home), os.RemoveAll(t.outside)
	t.granted.close()
	t.other.close()
}

func (t *trial) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, t.program, args...)
	command.Dir, command.WaitDelay = t.project, time.Second
	command.Env = append(os.Environ(), "JETABLE_HOME="+t.home, "SELF_TEST_KEY="+private, "SELF_TEST_OTHER="+private)
	return command
}

// jetable returns a command's output, without the space around it.
func (t *trial) jetable(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := t.command(ctx, args...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("jetable %s: %w: %.500s", args[0], errors.Join(err, ctx.Err()), bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(output)), err
}

// do runs commands until one fails.
func (t *trial) do(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		if _, err := t.jetable(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// inside is the command that runs a script in the sandbox. The script's trace says which line failed.
func inside(script string) []string { return []string{"exec", name, "--", "sh", "-exc", script} }

func (t *trial) write(file, text string) error {
	return os.WriteFile(filepath.Join(t.project, file), []byte(text+"\n"), 0o644)
}

// has checks a file of the project, on the host. One that is missing holds nothing.
func (t *trial) has(file, want string) error {
	if data, _ := os.ReadFile(filepath.Join(t.project, file)); strings.TrimSpace(string(data)) != want {
		return fmt.Errorf("the host's %s holds %.40q, and should hold %q", file, data, want)
	}
	return nil
}
