//go:build linux

package serve

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/host/load"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/local"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/sdk"
)

// A victim is a server with one sandbox.
type victim struct {
	*sdk.Server
	id, token string
}

func (v victim) script(t *testing.T, text string) string {
	t.Helper()
	return v.Run(t, fmt.Sprintf(`import { Sandbox } from "e2b"; const box = await Sandbox.connect(%q, { requestTimeoutMs: 600e3 }); %s`, v.id, text))
}

func (v victim) machine(t *testing.T) int {
	s, err := local.Config{Dirs: v.Box.Dirs()}.Host().Get(v.id)
	if err != nil {
		t.Fatal(err)
	}
	return s.Record().Machine
}

// killDuring makes a request, and kills the server and starts another once it has begun.
func (v victim) killDuring(t *testing.T, path string, body io.ReadCloser, begun func() bool) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, v.URL+path, body)
	request.Header = http.Header{"X-Api-Key": {v.Key}}
	if strings.HasPrefix(path, "/files") {
		request.Header = http.Header{"E2b-Sandbox-Id": {v.id}, "X-Access-Token": {v.token}}
	}
	var asking sync.WaitGroup
	asking.Go(func() {
		if response, err := http.DefaultClient.Do(request); err == nil {
			t.Error("it was answered:", response.Status, response.Body.Close())
		}
	})
	box.Await(t, "the request to begin", begun)
	v.Stop(syscall.SIGKILL)
	_ = body.Close()
	asking.Wait()
	v.Start()
}

// stalled is killDuring for a request that waits for the machine, which stands still until the next server runs.
func (v victim) stalled(t *testing.T, what string, begun func() bool) {
	pid := v.machine(t)
	_ = syscall.Kill(pid, syscall.SIGSTOP)
	defer func() { _ = syscall.Kill(pid, syscall.SIGCONT) }()
	v.killDuring(t, "/sandboxes/"+v.id+"/"+what, http.NoBody, begun)
}

func TestKillingTheServerLeavesNothingHalfDone(t *testing.T) {
	b := box.New(t)
	b.Env = append(b.Env, service.StorageKeyVariable+"="+strings.Repeat("storage", 5))
	b.Write("keys", "")
	v := victim{Server: sdk.Serve(t, b, "--pool", "0", "--allow", "api.test", "--keys", "keys")}
	secrets := strings.Fields(v.Run(t, `import { Sandbox } from "e2b";
		const network = { allowPublicTraffic: false, rules: { "api.test": [{ transform: { headers: { "X-Key": "a-header" } } }] } };
		const box = await Sandbox.create({ timeoutMs: 3.6e6, envs: { KEY: "a-variable" }, network });
		await box.files.write([{ path: "d/file", data: "old" }, { path: "/dev/shm/note", data: "in memory" }]);
		console.log(box.sandboxId, box.envdAccessToken, box.trafficAccessToken, "a-header a-variable storagestorage")`))
	v.id, v.token, secrets = secrets[0], secrets[1], secrets[1:]
	home := local.Home(b.Dirs())
	folders := func() int {
		all, _ := os.ReadDir(home.Sandboxes())
		return len(all)
	}

	t.Run("an upload", func(t *testing.T) {
		spools := func() string {
			return v.script(t, `console.log((await box.commands.run("sudo ls -l /proc/$PPID/fd | grep -c upload || :")).stdout.trim())`)
		}
		content, sending := io.Pipe()
		go func() { _, _ = sending.Write(make([]byte, 2<<20)) }()
		v.killDuring(t, "/files?path=d/file", content, func() bool { return spools() == "1" })
		box.Await(t, "the guest to let go of the part", func() bool { return spools() == "0" })
		box.Equal(t, v.script(t, `console.log((await box.commands.run("ls -A d; cat d/file; ls -A /var/lib/jetable | grep upload || :")).stdout)`), "file\nold")
	})
	t.Run("a snapshot", func(t *testing.T) {
		v.stalled(t, "snapshots", func() bool { return folders() == 2 })
		box.Await(t, "its folder to go", func() bool { return folders() == 1 })
		_, listed := v.Request(t, http.MethodGet, "/snapshots", "")
		box.Equal(t, listed, "[]\n")
	})
	t.Run("a pause", func(t *testing.T) {
		state := func() string {
			_, text := v.Request(t, http.MethodGet, "/sandboxes/"+v.id, "")
			return text
		}
		v.stalled(t, "pause", func() bool {
			return strings.Contains(text(t, filepath.Join(home.Sandboxes(), v.id, "served.json")), "pausing")
		})
		box.Await(t, "the pause to be finished", func() bool { return strings.Contains(v.Log(), `"sandbox paused"`) })
		if got := state(); !strings.Contains(got, `"state":"paused"`) || !strings.Contains(got, v.token) || !strings.Contains(got, "a-header") {
			t.Error(got)
		}
	})
	t.Run("only the machine's own files have a secret", func(t *testing.T) {
		_ = filepath.WalkDir(home.State, func(path string, entry fs.DirEntry, _ error) error {
			if entry.Name() == "machine" {
				return fs.SkipDir
			}
			data, _ := os.ReadFile(path)
			for _, secret := range append(secrets, `"clear"`) {
				if bytes.Contains(data, []byte(secret)) {
					t.Error(path, "has", secret)
				}
			}
			return nil
		})
	})
	t.Run("it resumes whole", func(t *testing.T) {
		box.Equal(t, v.script(t, `console.log((await box.commands.run("echo $KEY $(</dev/shm/note)")).stdout.trim())`), "a-variable in memory")
	})
	t.Run("a busy machine is held back", func(t *testing.T) {
		v.script(t, `await (await box.commands.run("yes >/dev/null", { background: true, timeoutMs: 0 })).disconnect()`)
		b.Write("keys", "operator another-key max-cpus=0.02")
		state := load.Watch(v.machine(t))
		box.Await(t, "it to stand still", func() bool { return state() == load.Stopped })
	})
	v.script(t, "await box.kill()")
	box.Equal(t, fmt.Sprint(folders()), "0")
}
