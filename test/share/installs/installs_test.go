//go:build linux && slow

// Package installs has real package managers install from this computer's mirror, so it keeps the real network.
package installs

import (
	"os"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { os.Exit(box.With(m.Run)) }

func TestNpmPnpmAndAnEnvironment(t *testing.T) {
	b := box.New(t).Online()
	b.Host(`git init -q; printf 'node_modules/\n.venv\n' > .gitignore; mkdir node_modules; echo host > node_modules/f
		echo '{"dependencies": {"is-odd": "3.0.1", "semver": "7.6.0"}}' > package.json`)
	inside := func(script string) string { return b.Must("run", "--", "bash", "-ec", script) }
	const use = `node -p 'require("is-odd")(1)'; node_modules/.bin/semver 1.2.3; `

	inside("npm install; python3 -m venv --without-pip .venv")
	box.Equal(t, inside(use+".venv/bin/python -c 'import sys; print(sys.prefix[-5:])'"), "true\n1.2.3\n.venv")
	inside("npm ci; rm -rf node_modules; npx -y pnpm@10 install")
	box.Equal(t, inside("test -L node_modules/is-odd; npx -y pnpm@10 add --silent ms@2.1.3; "+use+"ls node_modules"), "true\n1.2.3\nis-odd\nms\nsemver")
	box.Equal(t, b.Host("ls -A . node_modules"), ".:\n.git\n.gitignore\nnode_modules\npackage-lock.json\npackage.json\npnpm-lock.yaml\n\nnode_modules:\nf")
}
