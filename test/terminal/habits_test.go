//go:build linux

package terminal

import (
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestTheGuestFeelsLikeHome(t *testing.T) {
	b := box.New(t)
	b.Env = append(b.Env, "TZ=Asia/Tokyo", "LANG=fr_FR.UTF-8")
	b.Write("tool/package.json", `{"name": "tool", "version": "1.0.0", "bin": "tool.sh"}`)
	b.Write("tool/tool.sh", "#!/bin/sh\necho installed")
	s := b.Start()
	box.Equal(t, s.Must(`date -d @0 +%H; env -u TZ date -d @0 +%Z; echo $LANG; locale charmap 2>&1; npm install -g --offline ./tool >/dev/null; tool; type python vim gh | wc -l`),
		"09\nJST\nfr_FR.UTF-8\nUTF-8\ninstalled\n3")
	box.Equal(t, b.Must("ssh", "--", "pwd"), b.Project)
}

func TestAPromptAfterPSaysWhatToType(t *testing.T) {
	b := box.New(t)
	box.Holds(t, b.Run("-p", "some text").Stderr, "type: jetable --print 'some text'")
	box.Holds(t, b.Run("codex", "-p").Stderr, "type: jetable codex --print")
	box.Holds(t, b.Run("-p", "99999").Stderr, "a port is a number")
	box.Holds(t, b.Run("attach").Stderr, "this folder has none")
}

func TestInitWritesAFileThatNeedsNoTrust(t *testing.T) {
	b := box.New(t)
	b.Write("package.json", `{"scripts": {"test": "vitest", "dev": "vite"}}`)
	b.Write("infra/prod.tfvars", "")
	b.Write("Cargo.toml", "")
	b.Must("init")
	box.Holds(t, b.Read("jetable.toml"), `guest-only = ["target"]`, `hide = ["*.tfvars"]`, `check = "npm test"`, "# publish = [5173]")
	box.Holds(t, b.Run("trust").Stderr, "widens nothing")
	box.Holds(t, b.Run("init").Stderr, "is there already")
}
