//go:build linux && slow

// Package interpreter drives the code interpreter with E2B's SDK for it. The server
// installs a package, so these tests keep the real network, of which the sandboxes get only @apt.
package interpreter

import (
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/sdk"
)

// The image has all the large packages, which emulation takes long to install, and leaves a small one to the server.
const image = "interpreter"

func TestMain(m *testing.M) {
	os.Exit(box.With(m.Run, sdk.Install, box.Image(image, "python3-ipykernel", "python3-pandas", "python3-matplotlib", "python3-scipy", "python3-seaborn", "python3-requests")))
}

func TestInterpreter(t *testing.T) {
	const otherKey = "e2b_00112233445566778899aabbccddeeff00112233"
	b := box.New(t).Online()
	b.Write("keys", "other "+otherKey+"\n")
	s := sdk.Serve(t, b, "--interpreter", "--image", image, "--offline", "--allow", "@apt", "--pool", "0", "--keys", "keys")

	for _, name := range []string{"python", "charts", "javascript", "contexts", "tenants"} {
		t.Run(name, func(t *testing.T) {
			var script []byte
			for _, file := range []string{"common", name} {
				part, err := os.ReadFile(filepath.Join("testdata", file+".mjs"))
				if err != nil {
					t.Fatal(err)
				}
				script = append(script, part...)
			}
			s.Run(t, string(script)+"await sandbox.kill(); process.exit()", "OTHER_KEY="+otherKey) // the SDK leaves a timer after a refusal
		})
	}

	t.Run("the example, on a server that builds nothing again", func(t *testing.T) {
		s.Stop(syscall.SIGTERM)
		s.Start()
		if err := os.CopyFS(b.Project, os.DirFS("../../examples/data-analysis")); err != nil {
			t.Fatal(err)
		}
		b := b.For(t)
		b.Env = append(b.Env, s.Env...)
		output := b.Host("ln -s " + filepath.Join(sdk.Dir(), "node_modules") + "; " + sdk.Node() + " analyse.mjs")
		box.Holds(t, output, "Lille: 916.00 EUR\nLyon: 998.50 EUR\nNantes: 761.00 EUR\nrevenue.png: Revenue by month, with 9 bars")
		if _, err := png.Decode(strings.NewReader(b.Read("revenue.png"))); err != nil || strings.Count(s.Log(), "building the code interpreter") != 1 {
			t.Error(err, s.Log())
		}
	})
}
