//go:build linux

package guest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jetable/jetable/internal/wire"
)

// sudoPath is where a package would put the real one, which then replaces this.
const sudoPath = "/usr/bin/sudo"

// provideSudo makes a copy of this program the sudo of an image that has none.
func provideSudo() {
	if _, err := os.Lstat(sudoPath); err == nil {
		return
	}
	program, err := os.ReadFile(self)
	if err == nil && (account{}).write(wire.File{Path: sudoPath, Data: program, Mode: 0o755}) == nil {
		_ = os.Chmod(sudoPath, fs.ModeSetuid|0o755)
	}
}

// sudoIfAsked runs a command as root, if this process is that copy. It keeps
// the environment, as the sudo of jetable's own images does.
func sudoIfAsked() {
	if filepath.Base(os.Args[0]) != "sudo" {
		return
	}
	status, err := sudo(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "sudo:", err)
	}
	os.Exit(status)
}

func sudo(args []string) (status int, err error) {
	for name, value := range map[string]string{"HOME": "/root", "USER": "root", "LOGNAME": "root", "SUDO_USER": wire.User} {
		_ = os.Setenv(name, value)
	}
	for ; len(args) > 0; args = args[1:] {
		if name, value, ok := strings.Cut(args[0], "="); ok && !strings.HasPrefix(name, "-") {
			_ = os.Setenv(name, value)
		} else if !strings.HasPrefix(args[0], "-") {
			break
		} else if args[0] == "-v" || args[0] == "-V" {
			return 0, nil
		} else if strings.Trim(args[0], "-EHnSis") != "" && args[0] != "--preserve-env" {
			return 1, fmt.Errorf("this image has only jetable's small sudo, which lacks %s; install the package sudo", args[0])
		}
	}
	if len(args) == 0 {
		args = []string{os.Getenv("SHELL")}
	}
	path, err := exec.LookPath(args[0])
	if err != nil {
		return 1, fmt.Errorf("%s: command not found", args[0])
	}
	for _, become := range []func(int) error{syscall.Setuid, syscall.Setgid} {
		if err := become(0); err != nil {
			return 1, err
		}
	}
	return 1, syscall.Exec(path, args, os.Environ())
}
