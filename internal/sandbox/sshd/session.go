package sshd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/screen"
	"github.com/jetable/jetable/internal/wire"
)

// sftpServer runs OpenSSH's, from where Debian, Fedora or Alpine put it.
const sftpServer = `for dir in lib/openssh libexec/openssh lib/ssh libexec; do
	[ -x "/usr/$dir/sftp-server" ] && exec "/usr/$dir/sftp-server"
done
echo "jetable: this image has no sftp-server; install openssh-sftp-server, or use jetable cp" >&2; exit 127`

// A session is one command, and what the client said of it beforehand.
type session struct {
	sandbox sandbox.Sandbox
	channel ssh.Channel
	command sandbox.Command
	process *sandbox.Process
}

func serveSession(ctx context.Context, opening ssh.NewChannel, s sandbox.Sandbox, root bool) {
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	n := &session{sandbox: s, channel: channel}
	n.command = sandbox.Command{Exec: wire.Exec{Root: root}, Stdin: channel, Stdout: channel, Stderr: channel.Stderr()}
	for request := range requests {
		args, ok := n.handle(ctx, request)
		_ = request.Reply(ok, nil)
		if args != nil {
			n.start(ctx, args)
		}
	}
	if n.process != nil && n.command.Terminal != nil { // as when a real terminal closes
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		_ = n.process.Signal(ctx, syscall.SIGHUP)
	}
}

// handle returns the command to start, if that is what the request is for.
func (n *session) handle(ctx context.Context, request *ssh.Request) (args []string, ok bool) {
	var text struct{ Value string }
	isText := ssh.Unmarshal(request.Payload, &text) == nil
	if n.process != nil {
		var size struct{ Cols, Rows, Width, Height uint32 }
		if request.Type == "window-change" && ssh.Unmarshal(request.Payload, &size) == nil {
			return nil, n.process.Resize(ctx, wire.Size{Rows: uint16(size.Rows), Cols: uint16(size.Cols)}) == nil
		}
		return nil, request.Type == "signal" && isText && n.process.Signal(ctx, unix.SignalNum("SIG"+text.Value)) == nil
	}
	var terminal struct {
		Term                      string
		Cols, Rows, Width, Height uint32
		Modes                     string
	}
	switch {
	case request.Type == "pty-req" && ssh.Unmarshal(request.Payload, &terminal) == nil:
		n.command.Terminal = &wire.Terminal{Size: wire.Size{Rows: uint16(terminal.Rows), Cols: uint16(terminal.Cols)}, Stdin: true, Stderr: true}
		n.command.Env = append(n.command.Env, "TERM="+terminal.Term)
		n.command.Stdout, n.command.Stderr = screen.NewGuard(n.command.Stdout), screen.NewGuard(n.command.Stderr)
		return nil, true
	case request.Type == "shell":
		return []string{"/bin/sh", "-c", `exec "$SHELL"`}, true
	case request.Type == "exec" && isText:
		if strings.HasPrefix(text.Value, "rsync --server ") || strings.HasPrefix(text.Value, "scp -") {
			n.startAtHome()
		}
		return []string{"/bin/sh", "-c", `exec "$SHELL" -c "$0"`, text.Value}, true
	case request.Type == "subsystem" && text.Value == "sftp":
		n.command.Chore = true
		n.startAtHome()
		return []string{"/bin/sh", "-c", sftpServer}, true
	}
	return nil, false
}

// startAtHome is for programs that copy files, whose relative paths start there on any server.
func (n *session) startAtHome() {
	if n.command.Dir = wire.Home; n.command.Root {
		n.command.Dir = "/root"
	}
}

func (n *session) start(ctx context.Context, args []string) {
	n.command.Args = args
	process, err := sandbox.Exec(ctx, n.sandbox, n.command)
	n.process = process
	go func() {
		status := 0
		if err == nil {
			status, err = process.Wait(ctx)
		}
		if err != nil {
			status = sandbox.StatusFailed
			if refusal, ok := errors.AsType[*wire.Refusal](err); ok && refusal.Status != 0 {
				status = refusal.Status
			}
			_, _ = fmt.Fprintf(n.channel.Stderr(), "jetable: %s\r\n", printable.Line(err.Error()))
		}
		_ = n.channel.CloseWrite()
		_, _ = n.channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)}))
		_ = n.channel.Close()
	}()
}
