//go:build linux && slow

package machines

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// These are the steps in docs/network.md.
const (
	openServers = `
		install -D -m 600 key.pub ~/.ssh/authorized_keys
		sudo -u postgres psql -c "CREATE USER app PASSWORD 'app'" -c 'CREATE DATABASE app OWNER app' -c "ALTER SYSTEM SET listen_addresses = '*'"
		echo 'host app app all scram-sha-256' | sudo tee -a /etc/postgresql/*/main/pg_hba.conf
		sudo systemctl restart postgresql`
	ssh  = "ssh -i key -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=known_hosts db "
	psql = "psql -Atq postgresql://app:app@db/app -c "
)

func TestAThrowawaySandboxLeavesItsWorkInAKeptOne(t *testing.T) {
	b := box.New(t)
	b.Host("ssh-keygen -q -t ed25519 -N '' -f key")
	flags := []string{"--image", box.ToolsImage, "--network", "lab", "--offline"}
	throwaway := func(script string) string {
		t.Helper()
		return b.Must(append(append([]string{"run"}, flags...), "--", "bash", "-ec", script)...)
	}
	b.Must(append(append([]string{"run", "--name", "db", "--keep", "-d"}, flags...), "--", "sleep", "infinity")...)
	t.Cleanup(func() { b.Must("rm", "-f", "db") })
	b.Must("exec", "db", "--", "bash", "-ec", openServers)

	visitor := throwaway(ssh + `"echo from $HOSTNAME >visit"; ` + psql + `"CREATE TABLE t AS SELECT generate_series(1, 100) n"; hostname`)
	if listed := b.Must("ls"); strings.Contains(listed, visitor) {
		t.Errorf("%s is still there:\n%s", visitor, listed)
	}

	b.Must("stop", "db")
	b.Must("start", "db")
	want(t, throwaway(ssh+"cat visit; "+psql+`"SELECT sum(n) FROM t"`), "from "+visitor, "5050")
}
