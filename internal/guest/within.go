//go:build linux

package guest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/jetable/jetable/internal/guest/people"
)

// within becomes a command, with another root folder and user. An image need have neither chroot nor su.
// It is no wall: what it runs is as much a part of the guest as anything else.
func within(args []string) error {
	if len(args) < 4 {
		return errors.New("usage: within ROOT USER DIR COMMAND")
	}
	root, user, dir, command := args[0], args[1], args[2], args[3:]
	if root != "/" {
		if err := syscall.Chroot(root); err != nil {
			return fmt.Errorf("enter %s: %w", root, err)
		}
	}
	who, err := people.Lookup(user)
	if err != nil {
		return err
	}
	var groups []int
	for _, id := range people.Groups(who.Name) {
		groups = append(groups, int(id))
	}
	_ = os.MkdirAll(dir, 0o755) // Chdir says what is wrong
	if err := errors.Join(syscall.Setgroups(groups), syscall.Setgid(who.GID), syscall.Setuid(who.UID), os.Chdir(dir), os.Setenv("HOME", who.Home)); err != nil {
		return fmt.Errorf("become %s in %s: %w", user, dir, err)
	}
	path, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	return syscall.Exec(path, command, os.Environ())
}

// bindPath brings along what is mounted beneath source, except in gVisor, which cannot.
func bindPath(source, target string) error {
	if syscall.Mount(source, target, "", syscall.MS_BIND|syscall.MS_REC, "") == nil {
		return nil
	}
	return os.NewSyscallError("mount "+source+" at "+target, syscall.Mount(source, target, "", syscall.MS_BIND, ""))
}
