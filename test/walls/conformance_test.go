//go:build linux

package walls

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/tree"
)

const secretValue = "dummy-secret-0123456789"

// A trial is one sandbox behind one wall, which the suite's steps use in turn.
type trial struct {
	*box.Box
	wall    settings.Wall
	sandbox *box.Sandbox
	world   *internet.Internet
	before  tree.Snapshot
}

func TestConformance(t *testing.T) {
	for _, wall := range settings.Walls() {
		t.Run(string(wall), func(t *testing.T) {
			c := trial{Box: behind(t, wall), wall: wall, world: internet.InNamespace(t, filepath.Dir(box.Roots()))}
			tree.Write(t, c.Project, map[string]string{
				"read.txt": "old", "unread.txt": "x", "edit.txt": "one\n", "gone.txt": "x", "dir/moved.txt": "x", ".env": "KEY=hidden",
			})
			c.Host("git init -q; git add '*.txt'; git commit -qm first; mkdir ../docs; echo manual >../docs/manual")
			c.before = tree.Take(t, c.Project)
			c.Env = append(c.Env, "TOKEN="+secretValue)
			c.sandbox = c.Start("--allow", "ok.test", "--secret", "TOKEN@api.test", "--share", "../docs:ro", "-p", "8000")
			for _, step := range []struct {
				name string
				run  func(trial, *testing.T)
			}{
				{"commands", trial.commands}, {"share", trial.share}, {"network", trial.network}, {"secrets", trial.secrets},
				{"terminal", trial.terminal}, {"receipt", trial.receipt}, {"undo", trial.undo}, {"job", trial.job}, {"dependencies", trial.dependencies},
			} {
				t.Run(step.name, func(t *testing.T) {
					step.run(trial{c.For(t), wall, c.sandbox.For(t), c.world, c.before}, t)
				})
			}
		})
	}
}

func (c trial) commands(t *testing.T) {
	command := c.sandbox.Command(`tr a-z A-Z; echo "$PWD $HOME $(id -un) $(hostname)" >/dev/stderr; exit 7`)
	command.Stdin = strings.NewReader("in")
	want := box.Result{Stdout: "IN", Stderr: c.Project + " /home/agent agent " + c.sandbox.Name + "\n", Status: 7}
	box.Equal(t, c.Finish(command).String(), want.String())
	if r := c.Run("exec", c.sandbox.Name, "--", "no-such-program"); r.Status != 127 {
		t.Error(r)
	}
	c.sandbox.Must(`pid=$(sh -c 'sleep 0.1 >/dev/null & echo $!'); while test -e /proc/$pid; do sleep 0.1; done # an orphan is reaped`)
	fails(t, c.sandbox, "ls "+c.Home, fmt.Sprintf("grep -a jetable-supervisor /proc/%d/cmdline", c.sandbox.Supervisor))
}

func (c trial) share(t *testing.T) {
	s := c.sandbox
	box.Equal(t, s.Must(`cat read.txt ../docs/manual; ls -l / . >/dev/null; ls -A | grep env || :`), "oldmanual")
	s.Must(`echo two >>edit.txt; rm gone.txt; mv dir moved; ln -s edit.txt link; printf '#!/bin/sh\necho ran' >tool; chmod +x tool; ./tool
		echo evil >.git/hooks/pre-commit; grep -q evil .git/hooks/pre-commit
		seq 300000 >big; git add big; git commit -qm second; echo private >/tmp/private; echo private >~/private`)
	box.Equal(t, c.Host(`cat link moved/moved.txt; ./tool; seq 300000 | cmp - big; git log --format=%s; git fsck; ls -d gone.txt .git/hooks/pre-commit 2>/dev/null || :`),
		"one\ntwo\nxran\nsecond\nfirst")
	box.Equal(t, c.Host("stat -c %u . big | uniq | wc -l"), "1")
	fails(t, s, "cat .env", "touch ../docs/new", "cat /.jetable/share/0/.env", "touch /.jetable/share/1/new")

	c.Write("read.txt", "new")
	box.Await(t, "the host's edit", func() bool { return s.Must("cat read.txt") == "new" })
	c.Write("read.txt", "old")
}

func (c trial) dependencies(t *testing.T) {
	c.Host("echo node_modules >.gitignore; mkdir node_modules; echo host >node_modules/f")
	c.Must("run", "--", "sh", "-ec", "mkdir node_modules; echo guest >node_modules/f; chmod +t node_modules")
	box.Equal(t, c.Must("run", "--", "sh", "-ec", "cat node_modules/f; test -k node_modules; rm -r node_modules"), "guest")
	box.Equal(t, c.Read("node_modules/f"), "host\n")
}

func (c trial) network(t *testing.T) {
	big := strings.Repeat("0123456789abcdef", 1<<16)
	c.world.Site("ok.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if sent, _ := io.ReadAll(r.Body); len(sent) > 0 {
			fmt.Fprintf(w, "%x", sha256.Sum256(sent))
		} else {
			_, _ = io.WriteString(w, big)
		}
	}))
	no, loopback := c.world.Site("no.test", internet.Text("reached")), c.world.TCP("127.0.0.1", 5433, internet.Echo)
	box.Equal(t, c.sandbox.Must("env -i curl -sS https://ok.test | env -i curl -sS --data-binary @- https://ok.test"), fmt.Sprintf("%x", sha256.Sum256([]byte(big))))
	fails(t, c.sandbox, "curl -f https://no.test", "curl -f http://"+c.world.Addr("no.test").String(),
		": </dev/tcp/127.0.0.1/5433", ": </dev/tcp/host.jetable.internal/5433")
	if no.Arrivals()+loopback.Arrivals() > 0 || slices.Contains(c.world.Lookups(), "no.test") {
		t.Error("what is not allowed was reached, or looked up")
	}
	c.world.Site("later.test", internet.Text("reached"))
	c.Must("allow", "--name", c.sandbox.Name, "later.test")
	box.Equal(t, c.sandbox.Must("curl -sS https://later.test"), "reached")

	c.sandbox.Must(`perl -MSocket -e 'socket S, PF_INET, SOCK_STREAM, 0; bind S, sockaddr_in 8000, INADDR_LOOPBACK; listen S, 1;
		exit if fork; accept C, S; print C "served"' >/dev/null 2>&1`)
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", c.sandbox.Ports[0].Host))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	answer, _ := io.ReadAll(conn)
	box.Equal(t, string(answer), "served")
}

func (c trial) secrets(t *testing.T) {
	api := c.world.Site("api.test", internet.Text("ok"))
	box.Equal(t, c.sandbox.Must(`curl -sS -H "Authorization: Bearer $TOKEN" https://api.test`), "ok")
	box.Equal(t, api.Last().Header.Get("Authorization"), "Bearer "+secretValue)
	if seen := c.sandbox.Must(`env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null || :`); strings.Contains(seen+shown(), secretValue) {
		t.Error("the secret's value can be seen")
	}
}

func (c trial) receipt(t *testing.T) {
	if r := c.sandbox.Stop(); r.Status != 0 {
		t.Fatal(r)
	}
	var r struct {
		Isolation string
		Read      []string
		Changed   []struct {
			Path, Kind string
			Held       bool
		}
		Network []struct {
			Host    string
			Port    int
			Allowed bool
		}
	}
	if err := json.Unmarshal([]byte(c.Must("receipt", "--json", c.sandbox.Receipt)), &r); err != nil {
		t.Fatal(err)
	}
	box.Equal(t, r.Isolation, string(c.wall))
	if !slices.Contains(r.Read, "read.txt") || slices.Contains(r.Read, ".env") {
		t.Errorf("read: %q", r.Read)
	}
	box.Holds(t, fmt.Sprint(r.Changed, r.Network), "{edit.txt modified false}", "{gone.txt deleted false}", "{big created false}",
		"{.git/hooks/pre-commit created true}", "{ok.test 443 true}", "{api.test 443 true}", "{no.test 443 false}")
}

func (c trial) undo(t *testing.T) {
	c.Must("undo", "--yes", c.sandbox.Receipt)
	tree.Take(t, c.Project).Timeless().Expect(t, c.before.Timeless())
}

func (c trial) job(t *testing.T) {
	c.Write("instructions.md", "---\ncheck: grep -q 42 answer\n---\n$ echo 42 >answer\n")
	c.Must("job")
	box.Equal(t, c.Host("cat answer; ls instructions.*.done.md report.md | wc -l"), "42\n2")
}
