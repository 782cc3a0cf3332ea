package share_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// tester is what testing.T and rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(string, ...any)
	Cleanup(func())
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func tempDir(t tester) string {
	dir, err := os.MkdirTemp("", "share")
	check(t, err)
	t.Cleanup(func() {
		_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
			if d != nil && d.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
		_ = os.RemoveAll(dir)
	})
	return dir
}

func newReceipt(t tester) *receipt.Receipt {
	w, err := receipt.Create(tempDir(t), receipt.Header{})
	check(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w.Receipt()
}

// plant makes files from "path=content", "path->target" and "path/".
func plant(t tester, dir string, files ...string) string {
	t.Helper()
	for _, file := range files {
		name, content, isFile := strings.Cut(file, "=")
		name, target, isLink := strings.Cut(name, "->")
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch {
		case isFile:
			check(t, os.WriteFile(path, []byte(content), 0o644))
		case isLink:
			check(t, os.Symlink(target, path))
		default:
			check(t, os.MkdirAll(path, 0o755))
		}
	}
	return dir
}

// A tree describes each file by its path.
type tree map[string]string

// treeOf reads a folder, with or without modification times.
func treeOf(t tester, dir string, times bool) tree {
	t.Helper()
	files := tree{}
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		target, _ := os.Readlink(path)
		name := path[len(dir)+1:]
		if files[name] = describe(info.Mode(), string(content)+target); times {
			files[name] += " " + info.ModTime().String()
		}
		return err
	}))
	return files
}

func describe(mode fs.FileMode, content string) string {
	if mode.Type() == fs.ModeSymlink {
		mode = fs.ModeSymlink
	}
	return fmt.Sprintf("%v %q", mode, content)
}

func (got tree) mustEqual(t tester, what string, want tree) {
	t.Helper()
	for _, path := range slices.Sorted(maps.Keys(got)) {
		if got[path] != want[path] {
			t.Fatalf("%s: %q is %s, want %s", what, path, got[path], want[path])
		}
	}
	for path := range want {
		if got[path] == "" {
			t.Fatalf("%s: %q is missing", what, path)
		}
	}
}

// A guest speaks the protocol to a real server, with no kernel to hold it back.
type guest struct {
	t       tester
	host    string
	cfg     share.Config
	receipt *receipt.Receipt
	server  *share.Server
	conn    net.Conn
	replies chan fsproto.Message
	stop    func()

	mu       sync.Mutex
	listings []fsproto.Message
	changes  []fsproto.Message
	events   []event.Event
}

// start shares a new folder with the given files, unless folder names one.
func start(t tester, folder share.Folder, files ...string) *guest {
	return startWith(t, share.Config{Folders: []share.Folder{folder}}, files...)
}

func startWith(t tester, cfg share.Config, files ...string) *guest {
	t.Helper()
	if cfg.Folders[0].Host == "" {
		cfg.Folders[0].Host = plant(t, tempDir(t), files...)
	}
	g := &guest{t: t, host: cfg.Folders[0].Host}
	w, err := receipt.Create(tempDir(t), receipt.Header{Project: g.host})
	check(t, err)
	cfg.Receipt, cfg.Events = w.Receipt(), g
	g.cfg, g.receipt = cfg, w.Receipt()
	g.server, err = share.New(cfg)
	check(t, err)
	g.stop = sync.OnceFunc(func() { check(t, errors.Join(g.server.Close(), w.Close())) })
	t.Cleanup(g.stop)
	g.connect(0)
	return g
}

func (g *guest) Record(e event.Event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.events = append(g.events, e)
}

// socketPair returns a stream that holds little, so that a guest which does not read soon stalls the host.
func socketPair(t tester) (guest, host net.Conn) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	check(t, err)
	var conns [2]net.Conn
	for i, fd := range fds {
		check(t, syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_SNDBUF, 2048))
		file := os.NewFile(uintptr(fd), "stream")
		conns[i], err = net.FileConn(file)
		check(t, errors.Join(err, file.Close()))
	}
	t.Cleanup(func() { _ = conns[0].Close() })
	return conns[0], conns[1]
}

func (g *guest) connect(token uint64) (welcome fsproto.Welcome) {
	conn, theirs := socketPair(g.t)
	replies, server := make(chan fsproto.Message, 1), g.server
	g.conn, g.replies = conn, replies
	go func() { _ = server.Serve(theirs) }()
	go func() {
		defer close(replies)
		for {
			var m fsproto.Message
			if body, err := fsproto.ReadFrame(conn, nil); err != nil || m.Decode(body) != nil {
				return
			}
			g.mu.Lock()
			switch m.Kind {
			case fsproto.Listing:
				g.listings = append(g.listings, m)
			case fsproto.Change, fsproto.Ready:
				g.changes = append(g.changes, m)
			}
			g.mu.Unlock()
			if m.Kind == fsproto.Reply {
				replies <- m
			}
		}
	}()
	check(g.t, welcome.Decode(g.must(fsproto.Request{Op: fsproto.OpHello, Mode: fsproto.Version, Offset: int64(token)}).Data))
	return welcome
}

func (g *guest) call(req fsproto.Request) (fsproto.Message, error) {
	g.t.Helper()
	_, err := g.conn.Write(req.Append(nil))
	check(g.t, err)
	if req.Op == fsproto.OpRelease || req.Op == fsproto.OpUnwatch {
		return fsproto.Message{}, nil
	}
	reply, ok := <-g.replies
	if !ok {
		g.t.Fatalf("the host hung up on %+v", req)
	}
	if reply.Errno != 0 {
		return reply, reply.Errno
	}
	return reply, nil
}

func (g *guest) must(reqs ...fsproto.Request) (reply fsproto.Message) {
	g.t.Helper()
	for _, req := range reqs {
		var err error
		if reply, err = g.call(req); err != nil {
			g.t.Fatalf("op %d on %q %q: %v", req.Op, req.Path, req.To, err)
		}
	}
	return reply
}

// refuses checks that each request fails, with want unless that is nil.
func (g *guest) refuses(want error, reqs ...fsproto.Request) {
	g.t.Helper()
	for _, req := range reqs {
		if _, err := g.call(req); err == nil || want != nil && !errors.Is(err, want) {
			g.t.Fatalf("op %d on %q %q: got %v, want %v", req.Op, req.Path, req.To, err, want)
		}
	}
}

func stat(path string) fsproto.Request { return fsproto.Request{Op: fsproto.OpStat, Path: path} }
func list(path string) fsproto.Request { return fsproto.Request{Op: fsproto.OpList, Path: path} }
func read(path string) fsproto.Request {
	return fsproto.Request{Op: fsproto.OpRead, Path: path, Size: 1 << 16}
}
func create(path string) fsproto.Request {
	return fsproto.Request{Op: fsproto.OpCreate, Path: path, Mode: fsproto.TypeFile | 0o644}
}
func mkdir(path string) fsproto.Request {
	return fsproto.Request{Op: fsproto.OpCreate, Path: path, Mode: fsproto.TypeDir | 0o755}
}
func symlink(path, target string) fsproto.Request {
	return fsproto.Request{Op: fsproto.OpCreate, Path: path, Mode: fsproto.TypeSymlink, Data: []byte(target)}
}
func write(path, data string) fsproto.Request {
	return fsproto.Request{Op: fsproto.OpWrite, Path: path, Data: []byte(data)}
}
func chmod(path string, mode uint32) fsproto.Request {
	return fsproto.Request{Op: fsproto.OpSetAttr, Path: path, Flags: fsproto.FlagMode, Mode: mode}
}
func truncate(path string, size int64) fsproto.Request {
	return fsproto.Request{Op: fsproto.OpSetAttr, Path: path, Flags: fsproto.FlagSize, Size: size}
}
func unlink(path string) fsproto.Request { return fsproto.Request{Op: fsproto.OpRemove, Path: path} }
func rmdir(path string) fsproto.Request {
	return fsproto.Request{Op: fsproto.OpRemove, Path: path, Flags: fsproto.FlagDir}
}
func rename(from, to string) fsproto.Request {
	return fsproto.Request{Op: fsproto.OpRename, Path: from, To: to}
}
func link(from, to string) fsproto.Request {
	return fsproto.Request{Op: fsproto.OpLink, Path: from, To: to}
}

func (g *guest) entries(dir string) map[string]fsproto.Attr {
	g.t.Helper()
	g.mu.Lock()
	g.listings = nil
	g.mu.Unlock()
	g.must(list(dir))
	entries := map[string]fsproto.Attr{}
	for _, m := range g.listings {
		for name, attr := range fsproto.Entries(m.Data) {
			entries[name] = *attr
		}
	}
	return entries
}

// view reads everything that the guest can see.
func (g *guest) view() tree {
	g.t.Helper()
	files := tree{}
	for dirs := []string{"."}; len(dirs) > 0; dirs = dirs[1:] {
		for name, attr := range g.entries(dirs[0]) {
			path, mode := fsproto.Join(dirs[0], name), fs.FileMode(attr.Mode).Perm()
			switch attr.Type() {
			case fsproto.TypeDir:
				files[path], dirs = describe(mode|fs.ModeDir, ""), append(dirs, path)
			case fsproto.TypeSymlink:
				files[path] = describe(fs.ModeSymlink, string(g.must(fsproto.Request{Op: fsproto.OpReadlink, Path: path}).Data))
			default:
				files[path] = describe(mode, string(g.must(read(path)).Data))
			}
		}
	}
	return files
}

// expect builds the tree that plant would.
func expect(t tester, files ...string) tree { return treeOf(t, plant(t, tempDir(t), files...), false) }

func (g *guest) sees(files ...string) {
	g.t.Helper()
	g.view().mustEqual(g.t, "the guest's view", expect(g.t, files...))
}

func (g *guest) hostHas(files ...string) {
	g.t.Helper()
	treeOf(g.t, g.host, false).mustEqual(g.t, "the host", expect(g.t, files...))
}

func (g *guest) holds(want ...string) {
	g.t.Helper()
	changes, err := held.List(g.receipt.Dir)
	check(g.t, err)
	var got []string
	for _, c := range changes {
		got = append(got, c.Path)
	}
	if !slices.Equal(got, want) {
		g.t.Fatalf("held: %q, want %q", got, want)
	}
}

// await waits for a Change of path that satisfies ok, and takes it off the list.
func (g *guest) await(path string, ok func(fsproto.Message) bool) {
	g.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		g.mu.Lock()
		i := slices.IndexFunc(g.changes, func(m fsproto.Message) bool { return m.Path == path && ok(m) })
		if i >= 0 {
			g.changes = slices.Delete(g.changes, i, i+1)
		}
		g.mu.Unlock()
		if i >= 0 {
			return
		}
	}
	g.t.Fatalf("the guest did not hear of %q", path)
}
