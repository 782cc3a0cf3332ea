//go:build linux && slow

package faults

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/history/transcript"
	"github.com/jetable/jetable/test/fixture/box"
)

// What the host may spend on a small machine, whatever it does.
const (
	guestMiB = 256
	// qemuMiB is beside the guest's memory, and mostly translated code.
	qemuMiB     = 256
	jetableMiB  = 192 // two thirds of it with every connection in use
	descriptors = gateway.MaxConnections + gateway.MaxUDPFlows + 128
	// stateBytes has room for a full log, and for what the guest's system writes to its disk.
	stateBytes = 2*transcript.Half + 96<<20
)

// The gateway's flood holds connections to an allowed port, and asks for names that are refused.
const gatewayFlood = `import itertools, os, resource, socket
resource.setrlimit(resource.RLIMIT_NOFILE, (20000, 20000))
held, udp = [], socket.socket(type=socket.SOCK_DGRAM)
host = socket.gethostbyname("host.jetable.internal")
for n in itertools.count():
    try:
        for address in [host] * 9 + [socket.gethostbyname(f"n{n}.example.test")]:
            s = socket.socket(); s.setblocking(False); s.connect_ex((address, int(os.environ["PORT"]))); held.append(s)
            udp.sendto(b"x" * 1400, (address, 1 + n % 65535))
    except OSError:
        del held[:100]
`

func TestAHostileGuestHurtsNeitherHostNorNeighbour(t *testing.T) {
	neighbours := box.New(t)
	t.Cleanup(killAll)
	var connections atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	port := strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port)
	small := []string{"--name", "box", "--memory", fmt.Sprint(guestMiB, "M"), "--cpus", "1", "--offline", "--host-port", port, "-e", "PORT=" + port}
	neighbour := neighbours.Start(small...)
	neighbour.Must("echo mine >/dev/shm/note")
	quiet := len(processes())

	logged := func(text string, n int) func(*box.Box) bool {
		return func(b *box.Box) bool { return strings.Count(b.Must("logs", "box"), text) >= n }
	}
	exists := func(pattern string) func(*box.Box) bool {
		return func(b *box.Box) bool {
			found, _ := filepath.Glob(filepath.Join(b.Dirs().State, pattern))
			return len(found) > 0
		}
	}
	for _, attack := range []struct {
		name, script string
		// underWay reports whether it has taken hold.
		underWay func(*box.Box) bool
	}{
		{"fork bomb", `bomb() { echo forked; bomb & bomb & wait; }; bomb`, logged("forked", 200)},
		{"memory", `while :; do tail /dev/zero; echo "status $?"; done`, logged("status 137", 2)},
		{"full disk", `fallocate -l 1T /all; while :; do dd if=/dev/zero bs=1M conv=fsync >>/more; sleep 1; done`, logged("No space left on device", 2)},
		{"share", `n=0; while :; do n=$((n+1)); echo x >f$n; echo y >>f$n; echo x >>jetable.toml; test -e none$n; echo "wrote $n"; done`, logged("wrote", 200)},
		{"gateway", `python3 -c "$0"`, func(*box.Box) bool { return connections.Load() > 200 }},
		{"log", `cat /dev/zero`, exists("receipts/*/output.1")},
	} {
		t.Run(attack.name, func(t *testing.T) {
			b := box.New(t)
			b.Must(append(append([]string{"run", "-d"}, small...), "--", "sudo", "-E", "sh", "-c", "("+attack.script+") 2>&1 & exec sleep infinity", gatewayFlood)...)
			defer func() {
				if t.Failed() {
					t.Logf("the guest said %.500q", b.Run("logs", "box"))
				}
				b.Must("rm", "--force", "box")
				awaitProcesses(t, quiet)
			}()
			box.Await(t, "the attack to take hold", func() bool { return expectBounded(t, b, quiet+2) && attack.underWay(b) })
			expectUnhurt(t, b, neighbour.For(t), quiet+2)
		})
	}

	t.Run("standard output that nobody reads", func(t *testing.T) {
		b := box.New(t)
		flood := b.Command(append(append([]string{"run"}, small...), "--", "cat", "/dev/zero")...)
		stdout, err := flood.StdoutPipe()
		if err == nil {
			err = flood.Start()
		}
		if err == nil {
			_, err = io.CopyN(io.Discard, stdout, 1<<20)
		}
		if err != nil {
			t.Fatal(err)
		}
		expectUnhurt(t, b, neighbour.For(t), quiet+3)
		b.Must("rm", "--force", "box")
		_ = stdout.Close()
		_ = flood.Wait()
		awaitProcesses(t, quiet)
	})
}

// expectUnhurt lets an attack go on, for longer in `make faults`, and has the neighbour use its memory, share and network meanwhile.
func expectUnhurt(t *testing.T, b *box.Box, neighbour *box.Sandbox, count int) {
	t.Helper()
	for end := time.Now().Add(15 * time.Second); *faults > sample && time.Now().Before(end) && expectBounded(t, b, count); {
	}
	if got := neighbour.Must("curl -s host.jetable.internal:$PORT >answer; cat /dev/shm/note answer"); got != "mine\nhello" {
		t.Errorf("the neighbour says %q", got)
	}
	expectBounded(t, b, count)
	for _, p := range processes() {
		t.Logf("%s has %d MiB", filepath.Base(p.name), p.private())
	}
}

// private is the memory that a process has to itself, in MiB.
func (p process) private() int { return (p.status("RssAnon") + p.status("RssShmem")) >> 10 }

// expectBounded ends the test unless the host is within its bounds, a moment from now.
func expectBounded(t *testing.T, b *box.Box, count int) bool {
	t.Helper()
	time.Sleep(200 * time.Millisecond)
	all := processes()
	if len(all) > count {
		t.Fatalf("the host has the processes %v", all)
	}
	for _, p := range all {
		limit := jetableMiB
		if strings.Contains(p.name, "qemu-system") {
			limit = guestMiB + qemuMiB
		} else if os.Getenv("JETABLE_TEST_RACES") != "" {
			limit *= 10 // the race detector's own
		}
		if open, _ := os.ReadDir(p.file("fd")); p.private() > limit || len(open) > descriptors {
			t.Fatalf("%s has %d MiB and %d descriptors", p.name, p.private(), len(open))
		}
	}
	var used int64
	_ = filepath.WalkDir(b.Dirs().State, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		_ = syscall.Lstat(path, &stat)
		used += stat.Blocks * 512
		return nil
	})
	if used > stateBytes {
		t.Fatalf("jetable's state takes %d MiB", used>>20)
	}
	return true
}
