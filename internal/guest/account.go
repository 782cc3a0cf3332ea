//go:build linux

package guest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/wire"
)

// account is the user that commands run as.
type account struct {
	uid, gid int
	shell    string
}

// The environment is kept so that mirrors and trusted certificates hold under sudo too.
const sudoers = `Defaults:agent !env_reset, always_set_home, !fqdn, !use_pty
agent ALL=(ALL:ALL) NOPASSWD: ALL
`

// createAccount edits the account files itself, since an image may lack
// useradd. It can be run again, with other ids.
func createAccount(uid, gid int) (account, error) {
	a := account{uid: uid, gid: gid, shell: "/bin/bash"}
	if _, err := os.Stat(a.shell); err != nil {
		a.shell = "/bin/sh"
	}
	err := errors.Join(
		setEntry("/etc/passwd", fmt.Sprintf("%s:x:%d:%d::%s:%s", wire.User, uid, gid, wire.Home, a.shell), 0o644),
		setEntry("/etc/group", fmt.Sprintf("%s:x:%d:", wire.User, gid), 0o644),
		setEntry("/etc/shadow", wire.User+":*:20000:0:99999:7:::", 0o600),
		a.write(wire.File{Path: "/etc/sudoers.d/agent", Data: []byte(sudoers), Mode: 0o440}),
	)
	if err != nil {
		return a, err
	}
	if _, err := os.Stat(wire.Home); errors.Is(err, fs.ErrNotExist) {
		if err := a.makeDir(wire.Home); err != nil {
			return a, err
		}
		_ = os.CopyFS(wire.Home, os.DirFS("/etc/skel")) // not every image has one
	}
	return a, filepath.WalkDir(wire.Home, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, os.Lchown(path, uid, gid))
	})
}

// setEntry puts entry first in an account file, in place of any of the same
// name. The first entry with an id gives that id its name.
func setEntry(path, entry string, mode fs.FileMode) error {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text := entry + "\n"
	name, _, _ := strings.Cut(entry, ":")
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, name+":") {
			text += line
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), mode)
}
