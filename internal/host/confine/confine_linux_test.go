package confine

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestOnlyTheListedFilesAreInReach(t *testing.T) {
	if !Available() {
		t.Fatal("this kernel lacks Landlock")
	}
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"shared/sub", "state", "docs", "private"} {
		if err := errors.Join(os.MkdirAll(in(name), 0o700), os.WriteFile(in(name+"/file"), nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	read := func(name string) error {
		_, err := os.ReadFile(in(name))
		return err
	}

	rules := Rules{Write: []string{in("shared"), in("state"), in("absent"), os.DevNull}, Read: []string{in("docs")}, Execute: []string{"/usr", "/lib", "/lib64"}}
	err = Call(rules, func() error {
		refused := map[string]error{
			"read":            read("private/file"),
			"write":           os.WriteFile(in("docs/file"), nil, 0),
			"move out":        os.Rename(in("shared/sub/file"), in("private/moved")),
			"follow a link":   errors.Join(os.Symlink("../private", in("shared/link")), read("shared/link/file")),
			"remove the root": os.Remove(in("private/file")),
		}
		if version() >= 4 {
			_, refused["connect"] = net.Dial("tcp", server.Addr().String())
		}
		for what, err := range refused {
			if !errors.Is(err, fs.ErrPermission) {
				t.Errorf("%s: %v", what, err)
			}
		}
		if exec.Command("cat", in("private/file")).Run() == nil {
			t.Error("a child process read the private file")
		}
		var outside error
		Outside(func() { outside = read("private/file") })
		return errors.Join(outside, exec.Command("cat", in("docs/file")).Run(), os.Link(in("shared/sub/file"), in("state/saved")))
	})
	if err := errors.Join(err, read("private/file")); err != nil {
		t.Error(err)
	}
}
