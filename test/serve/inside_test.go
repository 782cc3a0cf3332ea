//go:build linux

package serve

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/sdk"
)

func text(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// insideScript runs one of testdata/inside, and logs how long its steps took.
func insideScript(t *testing.T, s *sdk.Server, before, name string, env ...string) {
	t.Log(s.Run(t, before+text(t, "testdata/inside/common.mjs")+text(t, "testdata/inside/"+name+".mjs"), env...))
}

// listings returns the JavaScript of a page of the manual.
func listings(t *testing.T, page string) (all []string) {
	for _, match := range regexp.MustCompile("(?s)```js\n(.*?)```").FindAllStringSubmatch(text(t, "../../docs/"+page), -1) {
		all = append(all, match[1])
	}
	return all
}

func serveSmall(t *testing.T) *sdk.Server {
	return sdk.Serve(t, box.New(t), "--pool", "0", "--max-upload", "8M")
}

// share returns what has a script use a new sandbox as its own.
func share(t *testing.T, s *sdk.Server) (before, id string) {
	id = s.Run(t, `import { Sandbox } from "e2b";
		const network = { allowPublicTraffic: false, maskRequestHost: "localhost:${PORT}", httpsPorts: [3443] };
		console.log((await Sandbox.create({ timeoutMs: 3.6e6, envs: { BASE: "base", BOTH: "base" }, network })).sandboxId)`)
	return fmt.Sprintf(`import * as e2b from "e2b"; const box = await e2b.Sandbox.connect(%q);`, id), id
}

func TestE2BInsideASandbox(t *testing.T) {
	s := serveSmall(t)
	before, _ := share(t, s)
	for _, name := range []string{"commands", "input", "users", "terminals", "files", "watches", "signed", "ports"} {
		t.Run(name, func(t *testing.T) { insideScript(t, s, before, name) })
	}
	t.Run("the manual", func(t *testing.T) {
		if got := s.Run(t, listings(t, "serve.md")[1]); got != "HELLO" {
			t.Errorf("%q", got)
		}
	})
	t.Run("commands and watchers last", func(t *testing.T) {
		insideScript(t, s, before, "lasting-before")
		s.Stop(syscall.SIGKILL)
		s.Start()
		insideScript(t, s, before, "lasting-after")
	})
}

// serveTLS starts a server whose certificate its scripts trust. The SDK then speaks HTTP/2.
func serveTLS(t *testing.T, flags ...string) *sdk.Server {
	leaf, err := box.Authority().Leaf("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	key, err := x509.MarshalPKCS8PrivateKey(leaf.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	b := box.New(t)
	b.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.Certificate[0]})))
	b.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	b.Env = append(b.Env, "NODE_EXTRA_CA_CERTS="+box.Roots())
	return sdk.Serve(t, b, append(flags, "--pool", "0", "--tls-cert", "cert.pem", "--tls-key", "key.pem")...)
}

func TestE2BOverTLSBehindGVisor(t *testing.T) {
	s := serveTLS(t, "--isolation", "gvisor")
	t.Run("the manual", func(t *testing.T) {
		if got := s.Run(t, listings(t, "serve.md")[0]); !strings.HasPrefix(got, "Linux ") {
			t.Errorf("%q", got)
		}
	})
	before, _ := share(t, s)
	for _, name := range []string{"commands", "input", "terminals", "watches", "signed"} {
		t.Run(name, func(t *testing.T) { insideScript(t, s, before, name) })
	}
}
