//go:build linux && slow

package share

import (
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func init() { box.Also(box.Tools()) }

func TestRealInstallations(t *testing.T) {
	b := box.New(t).Online()
	b.Host(nodeProject + `; echo '{"dependencies": {"is-odd": "3.0.1", "semver": "7.6.0"}}' > package.json`)
	host := "cd node_modules; " + fingerprint
	before := b.Host(host)
	const use = `node -p 'require("is-odd")(1)'; node_modules/.bin/semver 1.2.3`
	install := func(script string) string { return b.Must("run", "--", "bash", "-ec", script) }

	install("npm install; python3 -m venv --without-pip .venv")
	box.Equal(t, inside(b, use+"; .venv/bin/python -c 'import sys; print(sys.prefix[-5:])'"), "true\n1.2.3\n.venv")
	pnpm := tools() + "/node_modules/.bin/pnpm"
	b.Must("run", "--share", tools()+":ro", "--", "bash", "-ec", "npm ci; rm -rf node_modules; "+pnpm+" install")
	box.Equal(t, inside(b, use+"; test -L node_modules/is-odd; "+pnpm+" install --offline --silent", "--share", tools()+":ro"), "true\n1.2.3")
	box.Equal(t, b.Host("ls -A"), ".git\n.gitignore\napp\nnode_modules\npackage-lock.json\npackage.json\npnpm-lock.yaml")
	box.Equal(t, b.Host(host), before)
}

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
	b.Must("run", "-d", "--keep", "--name", "db", "--offline", "--image", box.ToolsImage)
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
