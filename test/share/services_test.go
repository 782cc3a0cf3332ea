//go:build linux && slow

package share

import (
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func init() { box.Also(box.Tools()) }

func TestDependenciesInSnapshotsAndForks(t *testing.T) {
	b := box.New(t)
	b.Host(nodeProject)
	inside(b, "mkdir node_modules; cd node_modules; echo 1 | tee edited gone later")
	const look = "cd node_modules; grep -r . | sort; stat -c %U ../app/code"
	const want = "edited:2\nlater:1\nnew:2\nnobody"

	s := b.Start("--offline")
	s.Must("sudo chown nobody app/code; cd node_modules; echo 2 | tee edited new; rm gone")
	b.Must("snapshot", s.Name, "one")
	b.Must("fork", s.Name, "copy")
	t.Cleanup(func() { b.Run("rm", "-f", "copy") })
	s.Must("sudo chown daemon app/code; cd node_modules; echo 3 | tee edited gone third; rm later")
	b.Must("restore", s.Name, "one")
	s.Must("echo 3 | sudo tee /proc/sys/vm/drop_caches")
	box.Equal(t, s.Must(look), want)
	s.Stop()

	box.Equal(t, inside(b, look), want)
	b.Must("start", "copy")
	box.Equal(t, b.Must("exec", "copy", "--", "bash", "-ec", look+"; rm edited"), want)
	b.Must("stop", "copy")
	box.Equal(t, inside(b, look), want)
	b.Must("gc", "--all")
	b.Must("start", "copy")
	box.Equal(t, b.Must("exec", "copy", "--", "bash", "-ec", look), "later:1\nnew:2\nnobody")
}

func TestPostgresInTheProject(t *testing.T) {
	b := box.New(t)
	const prelude = `pg() { sudo -u postgres env PATH=$(echo /usr/lib/postgresql/*/bin):$PATH PGDATA=data PGPORT=5544 "$@"; }; `
	const start = "pg pg_ctl -s -w -t 600 -l data/log start; "
	const count = "pg psql -qAt -c 'insert into t values (1)' -c 'select count(*) from t'"
	b.Host("chmod 755 .")
	b.Must("run", "-d", "--keep", "--name", "db", "--offline", "--image", box.ToolsImage, "--", "sleep", "infinity")
	t.Cleanup(func() { b.Run("rm", "-f", "db") })
	inDB := func(script string) string { return b.Must("exec", "db", "--", "bash", "-ec", prelude+script) }
	box.Equal(t, inDB("mkdir data; sudo chown postgres data; pg initdb > /dev/null; "+start+"pg psql -qc 'create table t (n int)'; "+count), "1")
	b.Must("stop", "db")
	b.Must("start", "db")
	box.Equal(t, inDB(start+count), "2")
	b.Must("stop", "db")
	box.Equal(t, inside(b, prelude+start+count+"; pg pg_ctl -s stop", "--image", box.ToolsImage), "3")
	box.Equal(t, b.Host("find data ! -user $(id -u)"), "")
}
