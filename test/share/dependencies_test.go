//go:build linux

package share

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

const nodeProject = `git init -q; printf 'node_modules/\n.venv\n' > .gitignore; mkdir -p node_modules/a app/node_modules; echo host > node_modules/a/f
	touch app/code app/node_modules/f; git add .; git commit -qm first`

func inside(b *box.Box, script string, flags ...string) string {
	return b.Must(append(append([]string{"run", "--offline"}, flags...), "--", "bash", "-ec", fails+script)...)
}

func TestDependenciesAreTheGuestsOwnAndLast(t *testing.T) {
	b := box.New(t).Quickly(settings.Process)
	b.Host(nodeProject)
	before := b.Host(fingerprint)
	first := b.Run("run", "--offline", "--", "bash", "-ec", `test ! -e node_modules; mkdir -p node_modules/{a,b} .venv
		echo 1 > node_modules/a/f; touch node_modules/b/{.env,.npmrc} .venv/v; ln -s a/f node_modules/l; chmod 555 node_modules/b`)
	box.Holds(t, first.Stderr, "has its own .venv, ", "node_modules", "--share-dependencies")
	if first.Status != 0 || strings.Contains(first.Stderr, "held") {
		t.Fatal(first)
	}
	box.Equal(t, inside(b, "cat node_modules/l; ls -A node_modules/b; stat -c %a node_modules/b; echo 2 >> node_modules/l; chmod 755 node_modules/b"), "1\n.env\n.npmrc\n555")
	box.Equal(t, inside(b, "cat node_modules/a/f", "--share-dependencies"), "host")
	box.Equal(t, inside(b, "cat node_modules/l; rm -r node_modules; test ! -e node_modules", "--review"), "1\n2")

	early := b.Start("--offline")
	inside(b, "echo late > node_modules/a/f; mv node_modules/b node_modules/c")
	b.Must("gc")
	box.Equal(t, early.Must("cat node_modules/l; ls node_modules; echo early > .venv/v"), "1\n2\na\nb\nl")
	early.Stop()
	box.Equal(t, inside(b, "cat node_modules/l .venv/v; ls node_modules; rm -rf node_modules; mkdir node_modules; ls node_modules; rmdir node_modules"), "late\nearly\na\nc\nl")
	box.Equal(t, inside(b, "test ! -e node_modules; cat .venv/v"), "early")
	box.Equal(t, b.Host(fingerprint), before)

	other := *b
	other.Project = filepath.Join(filepath.Dir(b.Project), "other")
	b.Write(filepath.Join(other.Project, "file"), "")
	inside(&other, "test -e "+b.Project+"/app; test ! -e "+b.Project+"/.venv", "--share", b.Project)

	if removed := b.Run("run", "--offline", "--", "rm", "-r", "app"); removed.Status != 0 || strings.Contains(removed.Stderr, "held") {
		t.Error(removed)
	}
	box.Equal(t, b.Host("find app"), "app\napp/node_modules\napp/node_modules/f")

	inside(b, "mkdir bin; echo script > bin/.venv")
	box.Equal(t, b.Read("bin/.venv"), "script\n")

	box.Holds(t, b.Run("gc", "--all").Stderr, "guest-only")
	inside(b, "test ! -e .venv")
	box.Equal(t, b.Host("find "+b.Dirs().State+"/guest-only -mindepth 2"), "")
}

func TestOwnersBitsAndAttributesStayInTheGuest(t *testing.T) {
	b := box.New(t)
	const look = `stat -c '%n %U %G %a' data data/{f,sub} tmp tmp/x run; python3 -c 'import os; print(os.getxattr("data/f", "user.k"))'; ls -A`
	const want = "data nobody users 2775\ndata/f nobody users 644\ndata/sub nobody users 2755\ntmp agent agent 1777\ntmp/x agent agent 644\nrun agent agent 6755\nb'v'\ndata\nrun\ntmp"
	box.Equal(t, inside(b, `chmod 755 .; mkdir d tmp; sudo chown nobody:users d; sudo chmod 2775 d; chmod 1777 tmp; sudo touch tmp/x
		sudo -u nobody sh -ec 'echo 1 > d/f; mkdir d/sub; ! rm -f tmp/x 2> /dev/null'; fails touch d/f
		sudo python3 -c 'import os; os.setxattr("d/f", "user.k", b"v")'; mv d data
		touch run; chmod 6755 run; echo >> run; test $(stat -c %a run) = 755; chmod 6755 run; `+look), want)
	box.Equal(t, b.Host(`find . -perm /7000 -o ! -user $(id -u); python3 -c 'import os; print(os.listxattr("data/f"))'; ls -A`), "[]\ndata\nrun\ntmp")
	box.Equal(t, inside(b, look), want)
	b.Host("rm -r data")
	inside(b, "true")
	b.Host("mkdir data; touch data/f")
	box.Equal(t, inside(b, "stat -c %U data data/f"), "agent\nagent")
}
