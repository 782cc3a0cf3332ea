package transfer

import (
	"archive/tar"
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/host/tarfile"
	"github.com/jetable/jetable/internal/sandbox"
)

func openFolder(t *testing.T, dir string) *nofollow.Folder {
	folder, err := nofollow.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = folder.Close() })
	return folder
}

func sh(t *testing.T, script string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), "sh", "-ec", script).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
}

// inHome moves to a new folder, of which a sandbox sees project and lib.
func inHome(t *testing.T) Guest {
	home := t.TempDir()
	t.Chdir(home)
	sh(t, "mkdir -p project/sub lib private; echo key >private/key")
	return Guest{Sandbox: recorded{record: sandbox.Record{Project: home + "/project", Shared: []string{home + "/lib"}}}}
}

func TestNothingIsCopiedOutThroughAGuestsLink(t *testing.T) {
	g := inHome(t)
	sh(t, "ln -s ../private project/out; ln -s ../private lib/out; ln -s project/out via; ln -s project mine")
	for _, to := range []string{"project/out", "project/out/new", "lib/out/", "via", "mine/out"} {
		if _, err := g.Out(t.Context(), "/tmp/key", to); err == nil || !strings.Contains(err.Error(), "link in a shared folder") {
			t.Errorf("to %s: %v", to, err)
		}
	}
	if dir, err := g.locate("mine/sub"); err != nil || !strings.HasSuffix(dir, "/project/sub") {
		t.Errorf("the user's own link: %s, %v", dir, err)
	}
}

func TestLinksMadeDuringACopyAreNotFollowed(t *testing.T) {
	inHome(t)
	folder := openFolder(t, "project/sub")
	sh(t, "mv project/sub project/moved; ln -s ../private project/sub; ln -s ../../private project/moved/stage")
	if _, err := unpack(t.Context(), bytes.NewReader(archiveOf()), folder, "stage", "top"); err == nil {
		t.Error("unpacked through a link")
	}
	if merge(folder, "stage/key", "key") == nil {
		t.Error("moved a file through a link")
	}
	removeAll(folder, "stage")
	sh(t, `test "$(ls -A private)" = key; test -z "$(ls -A project/moved)"`)
}

func TestAHardLinkRepeatsOnlyWhatWasSent(t *testing.T) {
	inHome(t)
	sh(t, "mkdir project/stage; echo hidden >project/stage/.env")
	folder := openFolder(t, "project")
	_, err := unpack(t.Context(), bytes.NewReader(archiveOf(
		tar.Header{Name: "top/a", Typeflag: tar.TypeReg, Mode: 0o700},
		tar.Header{Name: "top/b", Typeflag: tar.TypeLink, Mode: 0o700, Linkname: "./top/a"},
		tar.Header{Name: "top/c", Typeflag: tar.TypeLink, Linkname: ".env"},
	)), folder, "stage", "top")
	if _, missing := os.Lstat("project/stage/top/c"); err == nil || missing == nil {
		t.Errorf("a hidden file got another name: %v", err)
	}
	sh(t, "test -x project/stage/top/b")
}

func TestNothingIsCopiedInThroughAGuestsLink(t *testing.T) {
	g := inHome(t)
	sh(t, "ln -s ../private/key project/dump.sql; ln -s ../private lib/data; touch project/.env; ln -s .env project/notes")
	for from, want := range map[string]string{
		"project/dump.sql": "link in a shared folder", "lib/data/key": "link in a shared folder",
		"project/notes": "link in a shared folder", "project/absent": "no such file",
	} {
		if err := g.In(t.Context(), from, "/tmp"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("from %s: %v", from, err)
		}
	}
}

func TestATreeIsPackedWithItsLinksAsLinks(t *testing.T) {
	inHome(t)
	sh(t, "ln -s ../private project/data; echo text >project/sub/run; chmod +x project/sub/run; mkdir stage")
	var archive bytes.Buffer
	folder := openFolder(t, ".")
	if err := tarfile.Pack(&archive, folder, "project", "top"); err != nil {
		t.Fatal(err)
	}
	if _, err := unpack(t.Context(), &archive, folder, "stage", "top"); err != nil {
		t.Fatal(err)
	}
	sh(t, "diff -r project/sub stage/top/sub; test -x stage/top/sub/run; test $(readlink stage/top/data) = ../private")
}

// recorded is a sandbox that must not be reached.
type recorded struct {
	sandbox.Sandbox
	record sandbox.Record
}

func (r recorded) Record() sandbox.Record { return r.record }
