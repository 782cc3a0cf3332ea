//go:build linux

package serve

import (
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/sdk"
)

// adapter returns what to import for the manual's jetable.mjs.
func adapter(t *testing.T) string {
	return `"data:text/javascript,` + url.PathEscape(listings(t, "vercel.md")[0]) + `"`
}

func TestTheVercelAdapterSendsNothingElsewhere(t *testing.T) {
	b := box.New(t)
	script := "import { jetable } from " + adapter(t) + ";" + text(t, "testdata/vercel-adapter.mjs")
	if result := b.Finish(b.HostCommand("node", "--input-type=module", "--eval", script)); result.Status != 0 {
		t.Fatal(result)
	}
}

func TestVercel(t *testing.T) { useVercel(t, serveSmall(t), "@vercel/sandbox") }

// useVercel drives a server with the version of the SDK that is installed under this name.
func useVercel(t *testing.T, s *sdk.Server, name string) {
	asInstalled := strings.NewReplacer(`"./jetable.mjs"`, adapter(t), "@vercel/sandbox", name)
	t.Run("the manual", func(t *testing.T) {
		box.Equal(t, s.Run(t, asInstalled.Replace(listings(t, "vercel.md")[1])), "hello\n")
	})
	before := asInstalled.Replace(`import { Sandbox, Snapshot, Drive } from "@vercel/sandbox"; import { jetable } from "./jetable.mjs";`)
	t.Run("calls", func(t *testing.T) { insideScript(t, s, before, "vercel") })
	s.Stop(syscall.SIGKILL)
	s.Start()
	t.Run("after a restart", func(t *testing.T) { insideScript(t, s, before, "vercel-after") })
}
