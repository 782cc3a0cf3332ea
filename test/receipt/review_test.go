//go:build linux

package receipt

import (
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/tree"
)

func TestTwoReviewsOfOneProject(t *testing.T) {
	b := repository(t)
	first := tree.Take(t, b.Project)
	one := b.Start("--review", "--name", "one")
	one.Must(`echo one >src/0/0.txt; echo new >new; printf '\211\0\0\0\0\0' >image; rm -r src/2; echo evil >.envrc`)
	expect(t, b.Run("run", "--review", "--name", "two", "--", "sh", "-ec", "test ! -e new; echo two >src/0/0.txt; mv run.sh go.sh"), 0, "held")
	tree.Take(t, b.Project).Expect(t, first)

	expect(t, b.Run("diff", "one"), 0, "-file 0\n+one\n", "Binary files /dev/null and b/image differ", "deleted file mode")
	expect(t, b.Run("diff", "one", "--stat", "--", "src"), 0, "6 files changed, 1 insertion(+), 6 deletions(-)")
	t.Run("colour and pager", func(t *testing.T) {
		command := b.Command("diff", "one", "--", "new")
		command.Env = append(command.Env, "TERM=xterm", "PAGER=sed s/^/paged:/")
		b.For(t).Terminal(command).Expect(`paged:\x1b\[32m\+new`)
	})

	expect(t, b.Run("apply", "one", "--", "new"), 0, "applied 1 change")
	b.Host("test -f new; test ! -e image")
	one.Must("echo newer >>new")
	expect(t, one.Stop(), 0)
	expect(t, b.Run("apply", "one"), 0, "take orders from .envrc")
	expect(t, b.Run("apply", "two"), 1, "conflict in src/0/0.txt")
	expect(t, b.Run("diff", "two", "--held"), 0, "conflict", "-one\n+two\n")
	if got := b.Host("test -x go.sh; test ! -e src/2; cat src/0/0.txt new"); got != "one\nnew\nnewer" {
		t.Errorf("the host has %q", got)
	}

	expect(t, b.Run("undo", "two"), 0)
	expect(t, b.Run("undo", "one"), 0)
	tree.Take(t, b.Project).Expect(t, first)
}

func TestHeldChangesOutliveTheSandboxAndGC(t *testing.T) {
	b := box.New(t)
	expect(t, b.Run("run", "--hold", "Makefile", "--", "sh", "-c", "echo a >.envrc; echo b >Makefile"), 0, "held .envrc, Makefile")
	id := receiptOf(t, b).ID
	b.Must("run", "--", "true")
	expect(t, b.Run("diff"), 0, id, "+a")

	// gc --all also removes images and templates, which other tests are using.
	b.Env = append(b.Env, "XDG_DATA_HOME="+t.TempDir())
	expect(t, b.Run("gc", "--all"), 0, "removed 1 receipt", "kept receipt "+id, ".envrc")
	expect(t, b.Run("apply", "--", ".envrc"), 0)
	if got := b.Host("ls -A; cat .envrc"); got != ".envrc\na" {
		t.Errorf("the host has %q", got)
	}
	expect(t, b.Run("gc", "--all"), 0, "which holds Makefile")
	expect(t, b.Run("gc", "--all", "--force"), 0, "removed 1 receipt")
	expect(t, b.Run("apply", id), 125, "no receipt")
}

func TestReceipt(t *testing.T) {
	b := repository(t)
	const odd = "\x1b[31m<b>"
	run := b.Run("run", "--", "sh", "-c", `ls -lRA >/dev/null; cat src/0/0.txt; echo x >"$0"; mv run.sh go.sh; rm big; echo y >>src/1/1.txt
		echo z >.git/hooks/pre-push; curl -s https://no.test; exit 3`, odd)
	expect(t, run, 3, "hid .env", "refused no.test:443; to allow: --allow no.test", "held .git/hooks/pre-push")

	r := receiptOf(t, b)
	want := []change{
		{odd, "created", false}, {".git/hooks/pre-push", "created", true}, {"big", "deleted", false},
		{"go.sh", "renamed", false}, {"src/1/1.txt", "modified", false},
	}
	if r.Version != 1 || *r.ExitCode != 3 || r.Usage == nil || !slices.Equal(r.Changed, want) {
		t.Errorf("%+v", r)
	}
	if !slices.Contains(r.Read, "src/0/0.txt") || slices.Contains(r.Read, "src/2/2.txt") {
		t.Errorf("read %q", r.Read)
	}
	if len(r.Network) != 1 || r.Network[0].Host != "no.test" || r.Network[0].Port != 443 || r.Network[0].Allowed {
		t.Errorf("network %+v", r.Network)
	}
	for _, c := range []struct{ args, want string }{
		{"receipt", "exit status 3"}, {"receipt --html", `\x1b[31m&lt;b&gt;`}, {"receipt --list", r.ID},
		{"receipt --follow", "refused  no.test:443"}, {"diff", "+y"}, {"diff --stat", "run.sh => go.sh"},
	} {
		result := b.Run(strings.Fields(c.args)...)
		if expect(t, result, 0, c.want); strings.Contains(result.Stdout+result.Stderr+run.Stderr, "\x1b") {
			t.Errorf("%s: %q", c.args, result.Stdout)
		}
	}
}
