package toolchain

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestEachKindOfFile(t *testing.T) {
	for _, c := range [][3]string{
		{".nvmrc", "# ours\r\nv20.11.0\r\n", "[node@20.11.0] []"},
		{".node-version", "lts/iron", "[node@lts-iron] []"},
		{".python-version", "3.12\n3.11", "[python@3.12] []"},
		{".python-version", "my-env", "nothing"},
		{"go.mod", "module m\ngo 1.22\ntoolchain go1.23.4\n", "[go@1.23.4] []"},
		{"rust-toolchain.toml", "[toolchain]\nchannel = '1.80'\ncomponents = ['clippy']", "[rust@1.80] []"},
		{"package.json", `{"packageManager": "yarn@4.5.0+sha512.abc"}`, "[npm:@yarnpkg/cli-dist@4.5.0] []"},
		{"package.json", `{"packageManager": "pnpm@https://a.test/x.tgz"}`, "packageManager is not"},
		{"package.json", `{"name": `, "nothing"},
		{".tool-versions", "nodejs 22\nruby system\nterraform 1.9", `[node@22 terraform@1.9] [install = "terraform@1.9"]`},
		{".tool-versions", "--help 1", "no version of a tool"},
		{"mise.toml", "[tools]\npython = ['3.13', '3.12']\n[hooks]\nenter = 'x'", "[python@3.13] []"},
		{"mise.toml", "[tools]\nnode = {version = '22', postinstall = 'run me'}", "run me"},
		{"mise.toml", "[tools]\nnode = 'ref:main'", `install = "node@ref:main"`},
		{"mise.toml", "[tools]\nnode = '{{exec(command=\"x\")}}'", `install = "node@{{exec`},
	} {
		dir, got := t.TempDir(), "nothing"
		if err := os.WriteFile(filepath.Join(dir, c[0]), []byte(c[1]), 0o644); err != nil {
			t.Fatal(err)
		}
		for _, file := range Read(dir) {
			got = fmt.Sprint(file.Tools, file.Asks(), file.Err)
		}
		if !strings.Contains(got, c[2]) {
			t.Errorf("%s with %q: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestNoFileOutsideTheProjectIsRead(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "key")
	if os.WriteFile(outside, []byte("22"), 0o600) != nil || os.Symlink(outside, dir+"/.nvmrc") != nil {
		t.Fatal("cannot make the link")
	}
	if files := Read(dir); len(files) != 1 || files[0].Err == nil || len(files[0].Tools) > 0 {
		t.Error(files)
	}
}

func FuzzFormats(f *testing.F) {
	f.Add("[tools]\nnode = {version = \"2'2\", a = true}")
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range formats {
			tools, _ := format.parse(text)
			if tools, _ = settle(tools); len(tools) == 0 {
				continue
			}
			if output, err := exec.Command("sh", "-n", "-c", Script(tools, ":\n", "/report")).CombinedOutput(); err != nil && len(text) < 1<<16 {
				t.Errorf("%s: %s", format.name, output)
			}
		}
	})
}

func TestALinkLeadsOnlyToAnotherFileOfVersions(t *testing.T) {
	dir := t.TempDir()
	script := exec.Command("sh", "-ec", "echo 0123abcd >master.key; ln -s master.key .ruby-version; echo 22 >.nvmrc; ln -s .nvmrc .node-version")
	if script.Dir = dir; script.Run() != nil {
		t.Fatal("cannot make the files")
	}
	if got := fmt.Sprint(Read(dir)); strings.Contains(got, "0123abcd") || strings.Count(got, "node@22") != 2 {
		t.Error(got)
	}
}
