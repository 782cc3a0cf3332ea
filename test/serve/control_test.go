//go:build linux

package serve

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service/local"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/sdk"
)

const otherKey = "e2b_00112233445566778899aabbccddeeff00112233"

// control runs a script of testdata/control, after the part that all share.
func control(t *testing.T, s *sdk.Server, name string, env ...string) string {
	t.Helper()
	var script []byte
	for _, file := range []string{"common", name} {
		part, err := os.ReadFile(filepath.Join("testdata", "control", file+".mjs"))
		if err != nil {
			t.Fatal(err)
		}
		script = append(script, part...)
	}
	return s.Run(t, string(script), append(env, "OTHER_KEY="+otherKey)...)
}

func TestControlPlane(t *testing.T) {
	b := box.New(t)
	b.Env = append(b.Env, "HOST_ONLY=host-only-value")
	b.Write("host-only-file", "")
	b.Write("keys", "other "+otherKey+"\n")
	b.Write(filepath.Join(b.Dirs().Config, "config.toml"), fmt.Sprintf("env = ['HOST_ONLY']\nsecret = ['HOST_ONLY@api.test']\nshare = [%q]\n", b.Project))
	net := internet.InNamespace(t, filepath.Dir(box.Roots()))
	api := net.Site("api.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "key=%s", r.Header.Get("X-Key"))
	}))
	net.Site("docs.test", internet.Text("docs"))
	beyond := net.Site("beyond.test", internet.Text("beyond"))
	s := sdk.Serve(t, b, "--allow", "api.test,docs.test", "--keys", "keys", "--pool", "1", "--max-per-tenant", "3", "--max-cpus", "8")
	s.AwaitPool(t, 1)

	t.Run("lifecycle", func(t *testing.T) { control(t, s, "lifecycle") })
	t.Run("the host is out of reach", func(t *testing.T) { control(t, s, "host", "PROJECT="+b.Project) })
	t.Run("network", func(t *testing.T) {
		control(t, s, "network")
		var keys []string
		for _, r := range api.Requests() {
			keys = append(keys, r.Header.Get("X-Key"))
		}
		if got := strings.Join(keys, " "); got != "first-value second-value second-value" || beyond.Arrivals() > 0 {
			t.Error(got, beyond.Arrivals())
		}
	})
	t.Run("pause, snapshots and forks", func(t *testing.T) { control(t, s, "pause") })
	t.Run("idempotency, errors, logs and receipts", func(t *testing.T) { control(t, s, "today") })
	t.Run("an older SDK", func(t *testing.T) { control(t, s, "older") })

	t.Run("sandboxes and their timeouts outlive the server", func(t *testing.T) {
		ids := strings.Fields(control(t, s, "before-restart"))
		s.Stop(syscall.SIGKILL)
		for id, wanted := range map[string]sandbox.State{ids[1]: sandbox.Stopped, ids[2]: sandbox.Saved} {
			box.Await(t, "a timeout", func() bool { return local.Config{Dirs: b.Dirs()}.Host().Named(id).State() == wanted })
		}
		s.Start()
		control(t, s, "after-restart", "IDS="+strings.Join(ids, " "))
	})

	t.Run("nothing is left, and the log has no secret", func(t *testing.T) {
		if status, metrics := s.Request(t, "GET", "/metrics", ""); status != 200 || !strings.Contains(metrics, `jetable_sandboxes{tenant="operator",state="running"} 0`) {
			t.Error(status, metrics)
		}
		s.Stop(syscall.SIGTERM)
		if left, err := os.ReadDir(local.Home(b.Dirs()).Sandboxes()); err != nil || len(left) > 0 || !s.Command.ProcessState.Success() {
			t.Error(left, err, s.Command.ProcessState)
		}
		for _, secret := range []string{s.Key, otherKey, "first-value", `"ERROR"`} {
			if strings.Contains(s.Log(), secret) {
				t.Error("the log has", secret)
			}
		}
	})
}

func TestServingWithNoMachine(t *testing.T) {
	for _, wall := range []string{"gvisor", "container"} {
		t.Run(wall, func(t *testing.T) {
			control(t, sdk.Serve(t, box.New(t), "--isolation", wall, "--pool", "0"), "no-machine")
		})
	}
}
