package share_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

const secret = "the-secret-value"

// A transcript plays bytes to the server, and keeps its answers.
type transcript struct {
	io.Reader
	answers bytes.Buffer
	writes  int
}

func (s *transcript) Write(p []byte) (int, error) {
	s.writes++
	return s.answers.Write(p)
}

func (s *transcript) Close() error { return nil }

// withstand serves a stream, and checks that it learned no secret and changed nothing that it may not.
func withstand(t *testing.T, stream []byte) {
	top := plant(t, tempDir(t), "outside/secret="+secret, "readonly/file=r", "project/file=f", "project/dir/.env="+secret,
		"project/.envrc=e", "project/.git/hooks/pre-commit=h", "project/out->../outside", "project/only/file="+secret)
	project := filepath.Join(top, "project")
	check(t, os.Link(filepath.Join(top, "readonly/file"), filepath.Join(project, "linked")))
	before := treeOf(t, top, false)
	server, err := share.New(share.Config{Receipt: newReceipt(t), MaxWatches: -1, Folders: []share.Folder{
		{Host: project, GuestOnly: []string{"/only"}}, {Host: filepath.Join(top, "readonly"), ReadOnly: true},
	}})
	check(t, err)
	hello := fsproto.Request{Op: fsproto.OpHello, Mode: fsproto.Version}
	conn := &transcript{Reader: bytes.NewReader(append(hello.Append(nil), stream...))}
	_ = server.Serve(conn) // nonsense may end it
	check(t, server.Close())

	if bytes.Contains(conn.answers.Bytes(), []byte(secret)) && !bytes.Contains(stream, []byte(secret[:4])) {
		t.Fatal("the guest read a secret")
	}
	guarded := func(path string) bool {
		return !strings.HasPrefix(path, "project") || strings.HasSuffix(path, "/.env") || strings.HasSuffix(path, "/.envrc") ||
			strings.HasSuffix(path, "/.git/hooks/pre-commit") || strings.HasPrefix(path, "project/only/")
	}
	after := tree{}
	_ = filepath.Walk(top, func(path string, info os.FileInfo, _ error) error {
		if info == nil || path == top {
			return nil
		}
		if info.IsDir() && strings.HasPrefix(path, project) {
			_ = os.Chmod(path, 0o755)
			return nil
		}
		if name := path[len(top)+1:]; guarded(name) {
			content, _ := os.ReadFile(path)
			after[name] = describe(info.Mode(), string(content))
		}
		return nil
	})
	for path := range before {
		if !guarded(path) {
			delete(before, path)
		}
	}
	after.mustEqual(t, "the host", before)
}

// FuzzStream sends arbitrary bytes.
func FuzzStream(f *testing.F) {
	for _, path := range []string{"file", "dir/.env", ".envrc", "out/secret", "linked"} {
		var stream []byte
		for _, req := range everything(path) {
			stream = req.Append(stream)
		}
		f.Add(stream)
	}
	f.Fuzz(withstand)
}

// FuzzRequests sends well-formed requests about names that matter, four bytes to each, and so gets further.
func FuzzRequests(f *testing.F) {
	names := []string{"", "file", "dir", ".env", ".envrc", ".git", "hooks", "pre-commit", "config", "out", "secret", "linked", "only", "new", "..", "."}
	path := func(b byte) string { return strings.Trim(names[b>>4]+"/"+names[b&15], "/") }
	f.Add([]byte{0, 0x01, 0x0d, 0, 8, 0x02, 0x0d, 0, 6, 0x0d, 0, 0, 8, 0x05, 0x0d, 0, 3, 0x0b, 0, 1, 12, 0x9a, 0, 0})
	f.Fuzz(func(t *testing.T, program []byte) {
		var stream []byte
		for ; len(program) >= 4; program = program[4:] {
			from, to, extra := path(program[1]), path(program[2]), program[3]
			choices := append(everything(from), rename(from, to), link(from, to), symlink(from, to))
			req := choices[int(program[0])%len(choices)]
			if req.To == "" {
				req.To = to + "\x00"
			}
			req.Folder, req.Handle = uint16(extra>>7), uint64(max(extra&15, 12)-12)
			stream = req.Append(stream)
		}
		withstand(t, stream)
	})
}
