//go:build linux

package on

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

func get(port string) string {
	response, err := http.Get("http://127.0.0.1:" + port)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestPortsAnswerOnTheLaptopsLoopback(t *testing.T) {
	w := newWorld(t, settings.GVisor)
	const serve = `require("http").createServer((_, r) => r.end("from the guest")).listen(8000, () => console.log("up"))`
	w.Must("run", "--on", "vps", "-d", "--name", "web", "-p", "18000:8000", "--", "node", "-e", serve)
	box.Await(t, "the server", func() bool { return w.Must("logs", "web") == "up" })
	box.Equal(t, get("18000"), "") // the server itself does not listen

	attached := w.Terminal(w.Command("attach", "--on", "vps", "web"))
	attached.Expect("port 8000 is at localhost:18000")
	box.Equal(t, get("18000"), "from the guest")
	box.Holds(t, w.ends(125, "run", "--on", "vps", "-p", "18000", "--", "true").Stderr, "in use")
	box.Equal(t, get(w.Terminal(w.Command("publish", "--on", "vps", "0:8000")).Expect(`localhost:(\d+) -> 8000`)[1]), "from the guest")

	box.Holds(t, w.ends(125, "rm", "--on", "vps", "web").Stderr, "`jetable stop --on vps web`")
	w.Must("stop", "--on", "vps", "web")
	attached.Expect("the sandbox was stopped")
	box.Equal(t, w.Must("ls", "--on", "vps", "-q"), "")
}

func TestSnapshotsOfFoldersBehindGVisor(t *testing.T) {
	w := newWorld(t, settings.GVisor)
	w.Write("file", "first\n")
	w.Must("run", "--on", "vps", "-d", "--name", "box", "--", "sleep", "600")
	inside := func(script string) string { return w.Must("exec", "--on", "vps", "box", "--", "sh", "-ec", script) }
	sees := func(want string) {
		t.Helper()
		box.Await(t, want, func() bool { return inside("cat file; ls") == want })
	}
	inside("echo second >file")
	box.Holds(t, w.ends(0, "snapshot", "--on", "vps", "box", "good").Stderr, "folders alone")
	inside("echo third >file; mkdir made; touch made/it")
	w.Must("apply")
	box.Holds(t, w.ends(0, "restore", "--on", "vps", "box", "good").Stderr, "`jetable restore --on vps box before-restore`")
	sees("second\nfile")
	w.Must("apply")
	box.Equal(t, w.Host("cat file; ls"), "second\nfile")
	w.Must("restore", "--on", "vps", "box", "before-restore")
	sees("third\nfile\nmade")
	box.Holds(t, w.Must("snapshot", "--on", "vps", "box"), "good", "folders")
	w.Must("snapshot", "--on", "vps", "--rm", "box", "good")
	box.Holds(t, w.ends(125, "restore", "--on", "vps", "box", "good").Stderr, "no snapshot")

	box.Holds(t, w.ends(0, "rm", "--on", "vps", "--force", "box").Stderr, "held change")
	box.Equal(t, strings.Join(w.onServer("work/tasks/*/[fs]*"), " "), "")
	w.Must("undo")
	box.Equal(t, w.Host("cat file; ls"), "first\nfile")
}

func TestAKeptMachineOnAServer(t *testing.T) {
	w := newWorld(t, settings.GVisor)
	w.Env = append(w.Env, "TOKEN="+apiKey)
	w.Must("run", "--on", "vps", "--isolation", "vm", "--offline", "--keep", "-d", "--name", "kept", "--secret", "TOKEN@api.example.com", "--", "sleep", "600")
	inside := func(script string) string { return w.Must("exec", "--on", "vps", "kept", "--", "sh", "-ec", script) }
	inside("echo 1 >/run/lock/memory; echo 1 >file")
	w.Must("snapshot", "--on", "vps", "kept", "one")
	inside("echo 2 >/run/lock/memory; echo 2 >file")
	w.Must("restore", "--on", "vps", "kept", "one")
	w.Must("stop", "--on", "vps", "--save", "kept")
	box.Holds(t, w.Must("ls", "--on", "vps"), "kept", "saved", w.Project)
	w.hasNowhere(apiKey)
	box.Equal(t, inside("cat /run/lock/memory file"), "1\n1") // which wakes it, with the secret sent anew
	w.Must("rm", "--on", "vps", "--force", "kept")
	w.Must("apply")
	box.Equal(t, w.Read("file"), "1\n")
}
