package seatbelt

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/plug"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

type sandbox struct {
	driver.Command
	ownPlan
	// private are folders that stay closed even inside a shared one.
	private []string
}

// run runs the command on this process's streams, and returns its exit status.
// What it leaves in the background stays confined, and loses the network.
func (s sandbox) run(ctx context.Context) (int, error) {
	for _, dir := range s.private {
		if slices.ContainsFunc(s.Folders, func(f share.Folder) bool { return !f.Plain && strings.HasPrefix(dir, f.Host+"/") }) {
			return 0, fmt.Errorf("on macOS the process wall cannot share a folder that holds %s; use --isolation vm", dir)
		}
	}
	root, err := os.MkdirTemp("", "jetable-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(root)
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return 0, err
	}
	if err := s.furnish(root); err != nil {
		return 0, err
	}
	g, err := gateway.New(s.Gateway)
	if err != nil {
		return 0, err
	}
	defer g.Close()
	guest, cable, err := plug.New()
	if err != nil {
		return 0, err
	}
	defer guest.Close()
	go func() { _ = g.Serve(cable) }() // connections fail once it has
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	password := rand.Text()
	proxy := newProxy(guest, password)
	defer proxy.Close()
	go func() { _ = proxy.Serve(listener) }()

	tty := exec.Command("/usr/bin/tty")
	tty.Stdin = os.Stdin
	terminal, err := tty.Output()
	if err != nil {
		terminal = nil
	}
	profile, err := NewProfile(s.View, s.Folders, root, strings.TrimSpace(string(terminal)), listener.Addr().(*net.TCPAddr).Port)
	if err != nil {
		return 0, err
	}
	command := exec.CommandContext(ctx, s.Program, slices.Concat([]string{"-p", profile.String()}, profile.Definitions(), []string{"--"}, s.Args)...)
	command.Dir, command.Env = filepath.Join(s.Folders[0].Host, s.Subfolder), s.environment(root, fmt.Sprintf("http://%s:%s@%s", proxyUser, password, listener.Addr()))
	return attend(command)
}

// furnish puts the guest's files under root, with links for jetable's own folders.
func (s sandbox) furnish(root string) (err error) {
	files := append([]wire.File{{Path: wire.Home, Dir: true}, {Path: "/tmp", Dir: true}}, s.Files...)
	for i, file := range files {
		if filepath.IsAbs(file.Link) {
			files[i].Link = root + file.Link
		}
	}
	for _, folder := range s.Folders {
		if folder.Plain {
			files = append(files, wire.File{Path: folder.Guest, Link: folder.Host})
		}
	}
	for _, file := range files {
		path := filepath.Join(root, file.Path)
		_ = os.Remove(path) // the later file wins
		switch err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); {
		case file.Dir:
			err = errors.Join(err, os.MkdirAll(path, 0o700))
		case file.Link != "":
			err = errors.Join(err, os.Symlink(file.Link, path))
		default:
			err = errors.Join(err, os.WriteFile(path, file.Data, fs.FileMode(cmp.Or(file.Mode, 0o600))))
		}
	}
	return err
}

func (s sandbox) environment(root, proxy string) []string {
	env := []string{"HOME=" + root + wire.Home, "TMPDIR=" + root + "/tmp", "LANG=en_US.UTF-8", "SHELL=/bin/bash", "NODE_USE_ENV_PROXY=1"}
	for _, name := range []string{"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"} {
		env = append(env, name+"="+proxy)
	}
	for _, name := range []string{"USER", "TERM", "COLORTERM"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	var moves []string
	for _, dir := range []string{wire.Home, "/etc/ssl/certs", "/etc/jetable", "/var/lib/jetable"} {
		moves = append(moves, "="+dir+"/", "="+root+dir+"/")
	}
	for _, pair := range s.Env {
		env = append(env, strings.NewReplacer(moves...).Replace(pair))
	}
	return env
}

// attend leaves the terminal's signals to the command, which gets them itself.
func attend(command *exec.Cmd) (int, error) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)
	command.Stdin, command.Stdout, command.Stderr, command.WaitDelay = os.Stdin, os.Stdout, os.Stderr, time.Second
	if err := command.Start(); err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			if received == syscall.SIGTERM || received == syscall.SIGHUP {
				_ = command.Process.Signal(received)
			}
		}
	}()
	if err := command.Wait(); command.ProcessState == nil {
		return 0, err
	}
	if status := command.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return command.ProcessState.ExitCode(), nil
}
