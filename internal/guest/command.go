//go:build linux

package guest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jetable/jetable/internal/guest/people"
	"github.com/jetable/jetable/internal/guest/slack"
	"github.com/jetable/jetable/internal/wire"
)

const defaultPath = wire.Path

// environment is a set of variables.
type environment map[string]string

func (d *daemon) environment(e wire.Exec, who people.Person) environment {
	d.mu.Lock()
	defer d.mu.Unlock()
	name, home := who.Name, who.Home
	env := environment{
		"HOME": home, "USER": name, "LOGNAME": name, "SHELL": d.account.shell, "LANG": "C.UTF-8",
		"PATH": defaultPath + ":" + home + "/.local/bin",
	}
	for _, pair := range slices.Concat(d.env, e.Env) {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	env["PWD"] = cmp.Or(e.Dir, env["HOME"])
	if term := env["TERM"]; term != "" && !hasTerminfo(term) {
		env["TERM"] = "xterm-256color"
	}
	return env
}

func (env environment) list() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

func hasTerminfo(term string) bool {
	return slices.ContainsFunc([]string{"/usr/share", "/lib", "/etc"}, func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "terminfo", term[:1], term))
		return err == nil
	})
}

// find returns the file that a shell would run for name.
func (env environment) find(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(env["PATH"]) {
		path := filepath.Join(dir, name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(env["PWD"], path)
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", cannotRun(name, fs.ErrNotExist)
}

// cannotRun gives a failed start the status that a shell would.
func cannotRun(name string, err error) *wire.Refusal {
	if errors.Is(err, fs.ErrNotExist) {
		return &wire.Refusal{Reply: wire.Reply{Error: name + ": command not found in the sandbox", Status: 127}}
	}
	return &wire.Refusal{Reply: wire.Reply{Error: fmt.Sprintf("%s: cannot run it: %v", name, err), Status: 126}}
}

// forkExec is syscall.ForkExec, but runs a script with no "#!" line as a shell does.
func forkExec(path string, args []string, attr *syscall.ProcAttr) (int, error) {
	pid, err := syscall.ForkExec(path, args, attr)
	if errors.Is(err, syscall.ENOEXEC) {
		return syscall.ForkExec("/bin/sh", slices.Concat([]string{"sh", path}, args[1:]), attr)
	}
	return pid, err
}

// spawn starts a program from the daemon.
func spawn(path string, args []string, attr *syscall.ProcAttr) (pid int, err error) {
	spared.without(func() {
		slack.Without(func() { pid, err = forkExec(path, args, attr) })
	})
	return pid, err
}

// awaitChild returns a child's status as a shell gives it. It calls stopped each
// time that the child is suspended.
func awaitChild(pid int, stopped func()) int {
	for {
		var status syscall.WaitStatus
		switch _, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 125
		case status.Stopped():
			stopped()
		case status.Signaled():
			return 128 + int(status.Signal())
		default:
			return status.ExitStatus()
		}
	}
}
