//go:build linux

package network

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestGitOverSSH(t *testing.T) {
	b, n := setUp(t)
	wantFailure(t, b.Run("run", "--ssh-agent", "--", "true"), "SSH_AUTH_SOCK is not set")

	socket := b.Home + "/agent"
	b.Env = append(b.Env, "SSH_AUTH_SOCK="+socket)
	background(t, b.HostCommand("ssh-agent", "-D", "-a", socket))
	box.Await(t, "the ssh-agent", func() bool { _, err := os.Stat(socket); return err == nil })
	b.Host(`mkdir ~/.ssh; cd ~/.ssh; ssh-keygen -q -t ed25519 -N '' -C private -f private; ssh-keygen -q -t rsa -b 2048 -N '' -C work -f work; ssh-add -q private work`)
	work, dir := b.Read(b.Home+"/.ssh/work.pub"), bareRepository(t, b)
	b.Write(b.Home+"/.ssh/known_hosts", "git.test "+sshd(b, n, "git.test", dir, work))
	sshd(b, n, "stranger.test", dir, work)
	b.Write(b.Home+"/.ssh/signers", "test@example.test "+work)
	b.Host(`git config --global credential.helper '!echo password=` + token + `'`)

	wantFailure(t, b.Run("run", "--", "ssh-add", "-l"), "Could not open a connection")

	s := b.Start("--ssh-key", "work", "--allow", "stranger.test:22")
	step := steps(t, s)
	step("only the chosen key is there, and stays", func(t *testing.T, s *box.Sandbox) {
		wantFailure(t, s.Sh(`ssh-add -D`))
		wantFailure(t, s.Sh(`ssh-keygen -q -t ed25519 -N '' -f /tmp/own; ssh-add /tmp/own`), "refused")
		if got := s.Must(`ssh-add -L; echo and; git config --list`); !strings.HasPrefix(got, work+"and\n") || strings.Contains(got, token) {
			t.Errorf("the guest has:\n%s", got)
		}
		wantIn(t, b.For(t).Host(`ssh-add -l`), "private", "work")
	})
	step("a host that is not allowed, and one that is not known", func(t *testing.T, s *box.Sandbox) {
		wantFailure(t, s.Sh(`git ls-remote git@git.test:repo.git`), "Connection refused")
		wantFailure(t, s.Sh(`git ls-remote git@stranger.test:repo.git`), "agent refused operation")
	})
	step("clone, sign and push", func(t *testing.T, s *box.Sandbox) {
		b.For(t).Must("allow", "git.test:22")
		s.Must(`cd /tmp; git clone -q git@git.test:repo.git; cd repo; git commit -q -S --allow-empty -m signed; git push -q`)
		wantIn(t, b.For(t).Host(`git -C `+dir+`/repo.git -c gpg.ssh.allowedSignersFile=~/.ssh/signers log -1 --format='%s %G?'`), "signed G")
	})

	s.Stop()
	var signed []string
	for _, signature := range report(t, b).Signatures {
		signed = append(signed, fmt.Sprintln(signature.Purpose, signature.Host, signature.Allowed, signature.Count))
	}
	if slices.Sort(signed); strings.Join(signed, "") != "git  true 1\nlogin  false 1\nlogin git.test true 2\n" {
		t.Errorf("the receipt has %q", signed)
	}
}
