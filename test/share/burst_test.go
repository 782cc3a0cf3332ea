//go:build linux

package share

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

// inBurst starts a Python program whose next changes, in its folder d, do not wait for the host.
const inBurst = `python3 -c 'if 1:
	import os
	def waits(): return int(os.getxattr(".", "system.jetable.waits"))
	def put(name, data=b"x"):
		with open(name, "wb", buffering=0) as f: f.write(data)
	def burst():
		for _ in range(40): put("d/" + os.urandom(8).hex())
	os.makedirs("d", exist_ok=True); burst()
`

// listing describes all that is in a folder, but for what is held.
const listing = `find . -name .envrc -prune -o -type d -printf '%p %m\n' -o -printf '%p %y %m %s %l\n' -type f -exec cksum {} + | LC_ALL=C sort`

func TestBursts(t *testing.T) {
	b := box.New(t).Quickly(settings.Process)
	run := scenes(t, b, b.Start("--offline", "--share", tools()+":ro", "--guest-only", "own"))

	run("any operations do what they do on a disk", func(s scene) {
		s.guest("mkdir own live /tmp/own /tmp/live; python3 " + tools() + "/burst.py 1 1500 own /tmp/own; python3 " + tools() + "/burst.py 2 3000 live /tmp/live")
		box.Equal(s, s.guest("cd own;"+listing), s.guest("cd /tmp/own;"+listing))
		box.Equal(s, s.host("cd live;"+listing), s.guest("cd /tmp/live;"+listing))
		const times = `cd live; find . -name .envrc -prune -o ! -type d -printf '%p %T@ %C@\n' | LC_ALL=C sort`
		box.Equal(s, s.guest(times), s.host(times))
	})

	run("few changes wait, and fsync waits for all", func(s scene) {
		s.guest(inBurst + `	for attempt in range(100): # a busy computer may end a burst
		burst(); before = waits()
		for i in range(200): os.mkdir(f"d/{attempt}-{i}"); put(f"d/{attempt}-{i}/f")
		if waits() - before < 20: break
	else: raise SystemExit("every change waited")
	put("d/last"); os.fsync(os.open("d/last", os.O_RDONLY)); before = waits()
	os.stat("d/last"); assert waits() == before'`)
		box.Equal(s, s.host("cat d/last"), "x")
	})

	run("a new file keeps its inode, and a reader sees each write", func(s scene) {
		s.guest(inBurst + `	writer = os.open("d/log", os.O_WRONLY | os.O_CREAT); inode = os.fstat(writer).st_ino
	reader = os.open("d/log", os.O_RDONLY)
	for line in b"one", b"two", b"three":
		os.write(writer, line); assert os.read(reader, 99) == line
	os.fsync(writer); assert os.stat("d/log").st_ino == inode'`)
	})

	run("what was just written is read without the host, until the host changes it", func(s scene) {
		s.guest(inBurst + `	for attempt in range(100): # a busy computer may end a burst
		burst(); put("d/edited", b"guest"); put("d/cut", b"guest"); os.truncate("d/cut", 0); os.truncate("d/cut", 5)
		for i in range(200): put(f"d/{i}", b"%d" % i)
		os.statvfs("."); before = waits()
		for i in range(200): assert open(f"d/{i}").read() == str(i)
		if waits() - before < 20: break
		for name in os.listdir("d"): os.unlink("d/" + name)
	else: raise SystemExit("every read waited")
	assert open("d/cut").read() == "\0" * 5'`)
		s.host("printf HOSTS 1<>d/edited")
		s.soon(`test "$(cat d/edited)" = HOSTS`)
	})

	run("the host's git need not read what the guest's checked out", func(s scene) {
		s.guest(`git init -q; mkdir d; for i in $(seq 60); do echo $i > d/$i; : > d/empty$i; ln -s $i d/link$i; done
			git add -A; git -c user.name=a -c user.email=a@a.test commit -qm all; rm -r d; git checkout -q .; git diff-files --quiet`)
		noted := s.host(`git fsck --strict; git ls-files --debug | awk '/ctime:/ { split($2, c, ":") } /ino:/ { print c[1], $4 }'`)
		box.Equal(s, noted, s.host("git ls-files | xargs stat -c '%Z %i'"))
	})

	run("the host's edits in the midst of one", func(s scene) {
		done := make(chan box.Result)
		s.guest("mkdir d")
		go func() {
			done <- s.sandbox.Sh("cd " + s.dir + "\n" + inBurst + `	while not os.path.exists("d/stop"):
		for i in range(30):
			try: put(f"d/{i}", b"guest"); os.unlink(f"d/{(i + 9) % 30}")
			except OSError: pass'`)
		}()
		s.host("until test -e d/1; do sleep 0.01; done; for i in $(seq 0 29); do echo host > d/$i; rm -f d/$((29 - i)); done; touch d/stop")
		if result := <-done; result.Status != 0 && !strings.Contains(result.Stderr, "did not reach the host") {
			s.Fatal(result)
		}
		s.soon(`test "$(` + listing + `)" = '` + s.host(listing) + `'`)
	})
}

func TestAWriteThatDidNotWaitIsReportedIfItFails(t *testing.T) {
	b := box.New(t).Behind(settings.Process, "")
	// The limit is the host's alone.
	const script = `ulimit -f unlimited; ` + inBurst + `	for name in range(100): # a busy computer may end a burst
		burst(); fd = os.open(f"d/{name}", os.O_WRONLY | os.O_CREAT)
		try: os.pwrite(fd, b"x", 1 << 40); break
		except OSError: pass
	try: os.fsync(fd)
	except OSError as e: print(e.strerror, os.fstat(fd).st_size)'`
	run := func(args ...string) box.Result {
		return b.Finish(b.HostCommand("bash", append([]string{"-c", `ulimit -S -f 1000000; exec "$@"`, "-", box.Program(), "run", "--offline"}, args...)...))
	}
	reports := func(result box.Result, status int) {
		t.Helper()
		if box.Holds(t, result.Stderr, "did not reach the host: file too large"); result.Status != status {
			t.Errorf("the status is %d", result.Status)
		}
	}
	result := run("--", "bash", "-c", script)
	box.Equal(t, strings.TrimSpace(result.Stdout), "File too large 0")
	reports(result, 1)

	b.Host("rm -r d")
	run("-d", "--name", "writer", "--", "bash", "-c", script+"; mkdir done; sleep 1000")
	b.Host("until test -e done; do sleep 0.01; done")
	reports(b.Run("stop", "writer"), 125)
}
