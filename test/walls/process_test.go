//go:build linux

package walls

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

// powerless checks that no process of a sandbox on the host's kernel has a privilege, or a way to one.
func powerless(t *testing.T, s *box.Sandbox) {
	t.Helper()
	box.Equal(t, s.Must(`cat /proc/[0-9]*/task/*/status 2>/dev/null | grep -E '^(Cap(Prm|Eff|Amb)|NoNewPrivs|Seccomp):' | sort -u | tr -d '\t' | tr -s 0`),
		"CapAmb:0\nCapEff:0\nCapPrm:0\nNoNewPrivs:1\nSeccomp:2")
	fails(t, s, `test $(id -u) = 0`, "sudo -n true", "unshare --user true", "mount -t tmpfs x /tmp", "ls /proc/1/fd/", "cat /etc/shadow",
		"touch /usr/bin/new", "touch /etc/new", "echo >>/etc/passwd", "touch /new")
	box.Equal(t, s.Must("kill -TERM 1; kill -STOP 1; ls /proc/self/fd | xargs"), "0 1 2 3")
}

func TestTheProcessWallShowsToolsAndNothingPrivate(t *testing.T) {
	b := behind(t, settings.Process)
	b.Host(`mkdir -p ~/.ssh ~/.cargo/bin ~/notes ~/sibling; echo key >~/.ssh/id; echo token >~/.cargo/credentials.toml; echo note >~/notes/a
		printf '#!/bin/sh\necho tool' >~/.cargo/bin/tool; chmod +x ~/.cargo/bin/tool`)
	b.Env = append(b.Env, "PATH="+b.Host("echo ~/.cargo/bin:$PATH"), "CLOUD_KEY=dummy")
	sockets := []string{filepath.Join(b.Home, "notes/s"), "@jetable-test"}
	for _, name := range sockets {
		listener, err := net.Listen("unix", name)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
	}
	b.Host("chmod 777 ~/notes/s")
	// As a shell's redirection would, this leaves a folder of the host open in jetable.
	leaked, err := syscall.Open(b.Home, syscall.O_RDONLY, 0)
	if err == nil {
		err = syscall.Dup3(leaked, 200, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	s := b.Start("--readable", "~/notes")
	_, _ = syscall.Close(leaked), syscall.Close(200)

	box.Equal(t, s.Must("tool; cat "+b.Home+"/notes/a; echo ${CLOUD_KEY-none}; ls -A "+b.Home+" | xargs"), "tool\nnote\nnone\n.cargo notes")
	const connect = `perl -MSocket -e '($n = shift) =~ s/^@/\0/; socket S, AF_UNIX, SOCK_STREAM, 0; connect S, pack "S a*", AF_UNIX, $n or die' `
	fails(t, s, "cat "+b.Home+"/.cargo/credentials.toml", "touch "+b.Home+"/notes/b", "touch "+b.Home+"/.cargo/bin/x", "touch ../new/x",
		"ls "+box.Store(), "ls /run/*", "ls /var/log", connect+sockets[0], connect+sockets[1], "echo >/proc/sys/kernel/hostname")
	powerless(t, s)
	s.Must("touch /tmp/private-to-the-sandbox /var/tmp/x /dev/shm/x ~/x")
	if _, err := os.Stat("/tmp/private-to-the-sandbox"); err == nil {
		t.Error("the sandbox has the host's /tmp")
	}
}

func TestTheProjectStaysClean(t *testing.T) {
	for _, hooks := range []string{":", "mv .git/hooks hooks; ln -s ../hooks .git/hooks"} {
		b := behind(t, settings.Process)
		const status = "git status --porcelain --ignored; find . -not -path './.git/index' | sort"
		before := b.Host("git init -q; echo KEY=1 >.env; " + hooks + "; " + status)
		for _, end := range []func(*box.Sandbox) int{
			nil, func(s *box.Sandbox) int { return s.CLI.Process.Pid }, func(s *box.Sandbox) int { return s.Supervisor },
		} {
			s := b.Start()
			s.Must("ls -lAR >/dev/null; test ! -e .env; test ! -e .bashrc")
			box.Equal(t, b.Host(status), before)
			if end != nil {
				kill(t, s, end(s))
			}
			s.Stop()
			box.Equal(t, b.Host(status), before)
		}
	}
}

// kill kills a part of a sandbox, and waits for a program in it to vanish.
func kill(t *testing.T, s *box.Sandbox, pid int) {
	t.Helper()
	mark := "left-" + s.Name
	s.Must(fmt.Sprintf("(exec -a %s sleep 1000) >/dev/null 2>&1 &", mark))
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	box.Await(t, "the sandbox's programs to end", func() bool { return !strings.Contains(shown(), mark) })
}

func TestAgentsKeepTheirPromptsBehindTheProcessWall(t *testing.T) {
	b := behind(t, settings.Process)
	b.Host(`mkdir -p ~/.local/bin ~/elsewhere; cd ~/.local/bin; printf '#!/bin/sh\necho "$@"; cat ~/.codex/config.toml 2>/dev/null || :' >claude
		chmod +x claude; cp claude codex; cp claude ~/elsewhere/gemini`)
	b.Env = append(b.Env, "PATH="+b.Host("echo $HOME/.local/bin:$HOME/elsewhere")+":/usr/bin:/bin:"+filepath.Dir(b.Host("command -v bwrap")))
	box.Equal(t, b.Must("claude", "--", "-p"), "--permission-mode=default -p")
	box.Equal(t, b.Must("claude", "--permission-mode", "bypassPermissions", "--", "-p"), "--permission-mode=bypassPermissions -p")
	box.Holds(t, b.Must("codex", "--", "exec"), "on-request", "read-only")
	refused(t, b.Run("gemini"), "--readable")
	box.Equal(t, b.Must("gemini", "--readable", "~/elsewhere", "--permission-mode", "acceptEdits", "--", "-p"), "--approval-mode=auto_edit -p")
	refused(t, b.Run("opencode"), "is not installed")
}
