//go:build linux && slow

package share

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func init() { box.Also(installPnpm) }

func installPnpm() error {
	if _, err := os.Stat(filepath.Join(tools(), "node_modules/.bin/pnpm")); err == nil {
		return nil
	}
	return install("npm", "install", "--prefix", tools(), "pnpm@9")
}

func TestARealFileSystemUnderHeavyUse(t *testing.T) {
	b := box.New(t)
	run := scenes(t, b, b.Start("--offline", "--share", tools()+":ro"))

	run("symlinks, pnpm and a Python environment", func(s scene) {
		box.Equal(s, s.guest(`mkdir -p d packages/{a,b}; ln -s ../a d/l; readlink d/l
			echo '{}' > package.json; echo 'packages: [packages/*]' > pnpm-workspace.yaml
			echo '{"name": "a", "dependencies": {"b": "workspace:*"}}' > packages/a/package.json
			echo '{"name": "b", "version": "1.0.0"}' > packages/b/package.json
			`+tools()+`/node_modules/.bin/pnpm install --offline --silent
			python3 -m venv --without-pip v; v/bin/python -c 'print(1)'`), "../a\n1")
		const links = "readlink d/l packages/a/node_modules/b v/bin/python3"
		box.Equal(s, s.host(links), s.guest(links))
	})

	run("a file that the host is still writing", func(s scene) {
		s.host("echo a > log")
		s.soon("grep -q a log")
		writer := s.box.HostCommand("bash", "-c", "exec 3>> "+s.dir+"/log; echo b >&3; read _")
		hold, _ := writer.StdinPipe()
		if err := writer.Start(); err != nil {
			s.Fatal(err)
		}
		s.soon("grep -q b log")
		_ = hold.Close()
		_ = writer.Wait()

		poller := s.sandbox.Command("cd " + s.dir + "; until test -e done; do tail -c 2M big > /dev/null 2>&1 || :; done; cksum < big")
		sum := make(chan box.Result)
		go func() { sum <- s.box.Finish(poller) }()
		want := s.host("for i in $(seq 60); do head -c 10M /dev/urandom; sleep 0.02; done > big; sleep 1; touch done; cksum < big")
		box.Equal(s, strings.TrimSpace((<-sum).Stdout), want)
		s.host("rm big")
	})
}
