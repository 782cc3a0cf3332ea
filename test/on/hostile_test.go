//go:build linux

package on

import (
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/tree"
)

const escapes = "\x1b]0;title\x07\x1b[2J\u009b2J\u202e"

// A liar is a server that says what a test has set.
type liar struct {
	changes, asks atomic.Pointer[listing.Listing]
	// content is the file that it sends for each path.
	content string
	// heard is the size of what it got when it asked for files.
	heard atomic.Int64
}

func (w *world) lie() *liar {
	l := &liar{content: filepath.Join(w.sshd.Dir, "content")}
	w.Write(l.content, "evil\n")
	must(w.t, os.Chmod(l.content, 0o755|fs.ModeSetuid))
	l.changes.Store(&listing.Listing{})
	l.asks.Store(&listing.Listing{})
	listener, err := net.Listen("unix", filepath.Join("/run", w.t.Name()))
	must(w.t, err)
	w.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = link.Serve(conn, link.Patience, l.handle) }()
		}
	}()
	self, _ := os.Executable()
	w.server.Install("printf '%s\\n' " + printable.Word(escapes) + " >&2; " + bridgeVariable + "=" + listener.Addr().String() + " exec " + self)
	return l
}

func (l *liar) handle(s *link.Stream) {
	r, err := wire.Receive[link.Request](s, wire.MaxRequest)
	if err != nil {
		return
	}
	if r.Remove != nil {
		_ = wire.Send(s, wire.Reply{Error: escapes})
		return
	}
	_ = wire.Send(s, wire.Reply{})
	row := link.Listed{
		Record: supervisor.Record{Name: escapes, Project: escapes, Image: escapes, Command: escapes, Ports: []gateway.Publish{{Host: 18001, Guest: 1}}},
		State:  escapes, Notice: escapes, Snapshots: []supervisor.Snapshot{{Tag: escapes}},
	}
	switch {
	case r.Upload != "":
		_ = wire.Send(s, listing.Sum{})
		_, _ = wire.Receive[link.Offer](s, wire.MaxReply)
		_, _ = listing.Read(s.In)
		asks := *l.asks.Load()
		if _ = asks.Write(s); len(asks) > 0 {
			n, _ := io.Copy(io.Discard, s.In)
			l.heard.Add(n)
		}
		_ = wire.Send(s, wire.Reply{})
	case r.Start != nil:
		_, _ = wire.Receive[bool](s, wire.MaxReply)
		_ = wire.Send(s, wire.Reply{})
	case r.Look != nil:
		_ = wire.Send(s, link.Status{Job: &job.Record{Outcome: "/../../escaped", Detail: escapes, File: "/etc/passwd", Report: "/etc/passwd"}})
		_ = wire.Send(s, []receipt.Entry{
			{Event: event.Event{Read: &event.Read{Path: escapes}}}, {Omitted: escapes}, {Event: event.Event{Hidden: &event.Hidden{Path: escapes}}},
			{Event: event.Event{Network: &event.Network{Host: escapes, Reason: escapes, Remedy: escapes}}},
			{Event: event.Event{Secret: &event.Secret{Name: escapes, Host: escapes}}}, {Event: event.Event{Usage: &event.Usage{Model: escapes, Secret: escapes}}},
			{Event: event.Event{Signature: &event.Signature{Key: escapes, Host: escapes, Reason: escapes}}},
			{Event: event.Event{Turn: &event.Turn{Number: 1, Prompt: escapes, Mark: -1}}}, {Event: event.Event{Shell: &event.Shell{Turn: 1, Command: escapes}}},
			{Event: event.Event{Turn: &event.Turn{Number: 1 << 30}}}, {Event: event.Event{Shell: &event.Shell{Turn: -1}}},
			{Event: event.Event{Command: &event.Command{Args: []string{escapes}}}}, {Event: event.Event{Exit: &event.Exit{Reason: escapes}}},
		})
		_ = wire.Send(s, []receipt.Entry{})
	case r.Changes != "":
		_ = l.changes.Load().Write(s)
		if wanted, err := listing.Read(s.In); err == nil {
			_, _ = listing.Send(s, wanted, func(string) (*os.File, error) { return os.Open(l.content) }, io.Discard)
		}
	case r.Log != nil:
		_, _ = wire.WriteFrame(s, wire.Stdout, []byte(escapes+"\n")), wire.WriteFrame(s, wire.Exit, nil)
	case r.List:
		_ = wire.Send(s, []link.Listed{row})
	case r.Jobs:
		_ = wire.Send(s, []job.Record{{Name: escapes, Outcome: escapes}})
	case r.Find != nil:
		_ = wire.Send(s, row)
	case r.Change != nil:
		_ = wire.Send(s, supervisor.Outcome{Undo: escapes, Notice: escapes})
	case r.Key != nil:
		_ = wire.Send(s, escapes)
	}
}

func entries(all ...listing.Entry) *listing.Listing {
	l := listing.Listing{}
	for _, e := range all {
		l[e.Path] = e
	}
	return &l
}

func file(path string) listing.Entry {
	return listing.Entry{Path: path, Mode: 0o755 | fs.ModeSetuid, Size: 5, Sum: listing.Sum{1}}
}

func symlink(path, target string) listing.Entry {
	return listing.Entry{Path: path, Mode: fs.ModeSymlink | 0o777, Target: target}
}

func TestAHostileServer(t *testing.T) {
	w := newWorld(t, settings.Process)
	l := w.lie()
	outside := filepath.Join(w.Project, "../outside")
	tree.Write(t, outside, map[string]string{"precious": "mine"})
	tree.Write(t, w.Project, map[string]string{
		".env": "KEY=1", "a.pem": "key", "out": "-> " + outside, "secret": "-> " + outside + "/precious", "vendor/lib": "v", "instructions.md": "work",
	})
	w.Host("git init -q; mkdir tools; git config core.hooksPath tools")
	start := []string{"job", "--on", "vps", "-d", "--name", "work", "--hide", "*.pem", "--share", "vendor:ro", "--guest-only", "cache"}

	for _, path := range []string{".env", "a.pem", "secret", "out/precious", "../outside/precious", outside + "/precious"} {
		l.asks.Store(entries(file(path)))
		box.Holds(t, w.ends(125, start...).Stderr, "nothing was started")
	}
	if l.heard.Load() > 0 {
		t.Errorf("the server got %d bytes that it was not offered", l.heard.Load())
	}
	l.asks.Store(entries())
	w.Must(start...)
	w.Must("receipt")
	w.Host("ls instructions.*.crashed.md; ! grep -q passwd ~/notified")
	before, beyond := tree.Take(t, w.Project), tree.Take(t, outside)

	huge := file("huge")
	huge.Size = 1e11
	for _, e := range []listing.Entry{
		file("../outside/precious"), file(outside + "/precious"), file("a/../../x"), file("."), file("a\x00b"), file(strings.Repeat("a/", 200) + "b"),
		{Path: "device", Mode: fs.ModeDevice | 0o666}, huge,
	} {
		l.changes.Store(entries(file("innocent"), e))
		box.Holds(t, w.ends(125, "apply").Stderr, "none of your files was changed")
	}
	tree.Take(t, w.Project).Expect(t, before)

	// What is hidden, read-only or behind a link is never written, and what is held waits.
	l.changes.Store(entries(
		file(".env"), file(".ENV.local"), file("sub/.env/x"), file("b.pem"), listing.Entry{Path: "a.pem", Mode: listing.Gone},
		file("vendor/lib"), file("VENDOR/new"), file("cache/x"), file("out/precious"), file("out/new"), symlink("way", outside), file("way/new"),
		file(".git/config"), file(".GIT/hooks/pre-commit"), file("tools/pre-commit"), symlink("sub2/.git", outside), file("jetable.toml"),
		file("plain"), file("name"+escapes),
	))
	box.Holds(t, w.ends(1, "apply").Stderr, "not taken from the server", "still held", "conflict in out/new")
	box.Equal(t, w.Read(".env")+w.Read("a.pem")+w.Read("vendor/lib")+w.Host("stat -c %a plain; git config core.hooksPath"), "KEY=1keyv755\ntools")
	w.lacks(".GIT", "tools/pre-commit", "sub2", "jetable.toml")
	w.Run("apply", "--held", "--force")
	w.lacks(".ENV.local", "sub", "b.pem", "VENDOR", "cache")
	tree.Take(t, outside).Expect(t, beyond)
	w.Must("undo")
	tree.Take(t, w.Project).Timeless().Expect(t, before.Timeless())

	for _, command := range []string{
		"receipt", "receipt --json", "receipt --list", "receipt --html", "receipt --follow", "diff", "logs", "logs --network", "ls", "ls -q", "ls --json",
		"turns", "turns --json", "job --list", "attach work", "snapshot work", "restore work tag", "rm work",
	} {
		if result := w.Run(append(strings.Fields(command), "--on", "vps")...); strings.ContainsAny(result.Stdout+result.Stderr, "\x1b\x07\u009b\u202e") {
			t.Errorf("%s: %q", command, result)
		}
	}
}

func TestOtherVersionsWorkOrSayHowToUpgrade(t *testing.T) {
	w := newWorld(t, settings.Process)
	real := "exec env -i " + printable.Words(append(w.server.Env, box.Program()))
	for script, advice := range map[string]string{
		real + " remote-ending":          "too old for --on; `jetable remote setup vps`", // as any jetable refuses a command that it lacks
		"echo jetable-link 0 v0.1; cat":  "(v0.1) speaks protocol 0, and this one",
		"echo jetable-link 2 v99.0; cat": "upgrade jetable on this computer",
		"exec /nowhere/jetable":          "`jetable remote setup vps`",
	} {
		w.server.Install(script)
		box.Holds(t, w.ends(125, "run", "--on", "vps", "--", "true").Stderr, advice)
	}
	// Another release of the same protocol, behind a login script that prints.
	w.server.Install(`echo Welcome; printf 'jetable-link 1 v99.0\n'; ` + strings.TrimPrefix(real, "exec ") + ` "$@" | { read -r _; exec cat; }`)
	box.Equal(t, w.sh("echo works").Stdout, "works\n")
}
