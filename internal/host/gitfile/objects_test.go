package gitfile_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/jetable/jetable/internal/host/gitfile"
)

// files makes a repository whose files are alike, so that a pack has them as deltas.
const files = `git init -q $format; mkdir dir; for i in 1 2 3 4 5; do seq $((i * 300)) > dir/file$i; done
	ln -s dir link; : > empty; git add .; git -c user.name=T -c user.email=t@example.test commit -qm first
`

func shell(t testing.TB, dir, script string) string {
	t.Helper()
	command := exec.Command("bash", "-ec", script)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func contentOf(t testing.TB, pattern string) []byte {
	t.Helper()
	names, _ := filepath.Glob(pattern)
	data, err := os.ReadFile(append(names, pattern)[0])
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestReadsWhatGitWrote(t *testing.T) {
	for name, script := range map[string]string{
		"loose":           files,
		"packed":          files + "git gc -q",
		"deltas by name":  files + "git -c repack.useDeltaBaseOffset=false repack -qad",
		"version 3":       files + "git update-index --skip-worktree dir/file2",
		"version 4":       files + "git update-index --index-version 4",
		"the longer hash": "format=--object-format=sha256;" + files + "git gc -q",
	} {
		t.Run(name, func(t *testing.T) {
			dir, size, listed := t.TempDir(), gitfile.SHA1, ""
			if shell(t, dir, script); strings.Contains(script, "sha256") {
				size = gitfile.SHA256
			}
			err := gitfile.ReadIndex(bytes.NewReader(contentOf(t, dir+"/.git/index")), size, func(e gitfile.Entry) {
				tag := map[bool]string{false: "H", true: "S"}[e.Skipped]
				listed += fmt.Sprintf("%s %o %s %d\t%s\n", tag, e.Mode, hex.EncodeToString([]byte(e.Object)), e.Stage, e.Path)
				want := []byte("dir")
				if e.Mode&gitfile.TypeMask == gitfile.TypeFile {
					want = contentOf(t, filepath.Join(dir, e.Path))
				}
				if blob, err := gitfile.Blob(os.DirFS(dir+"/.git/objects"), e.Object); err != nil || !bytes.Equal(blob, want) || int(e.Size) != len(want) {
					t.Errorf("%s has %d bytes and the size %d, want %d: %v", e.Path, len(blob), e.Size, len(want), err)
				}
			})
			if want := shell(t, dir, "git ls-files -st"); err != nil || listed != want {
				t.Errorf("%v\n%s\nwant:\n%s", err, listed, want)
			}
		})
	}
}

func FuzzIndex(f *testing.F) {
	dir := f.TempDir()
	for _, script := range []string{files, "git update-index --index-version 4 --skip-worktree empty"} {
		shell(f, dir, script)
		f.Add(contentOf(f, dir+"/.git/index"))
	}
	f.Fuzz(func(t *testing.T, index []byte) {
		_ = gitfile.ReadIndex(bytes.NewReader(index), gitfile.SHA1, func(e gitfile.Entry) {
			if e.Path == "" || len(e.Path) > 4095 || len(e.Object) != gitfile.SHA1 {
				t.Errorf("%+v", e)
			}
		})
	})
}

func FuzzBlob(f *testing.F) {
	dir := f.TempDir()
	spelled := strings.TrimSpace(shell(f, dir, files+"git rev-parse :dir/file1"))
	name, _ := hex.DecodeString(spelled)
	loose := spelled[:2] + "/" + spelled[2:]
	f.Add(contentOf(f, dir+"/.git/objects/"+loose), []byte{})
	shell(f, dir, "git gc -q")
	f.Add(contentOf(f, dir+"/.git/objects/pack/*.pack"), contentOf(f, dir+"/.git/objects/pack/*.idx"))
	f.Fuzz(func(t *testing.T, data, index []byte) {
		for _, objects := range []fstest.MapFS{{loose: {Data: data}}, {"pack/p.pack": {Data: data}, "pack/p.idx": {Data: index}}} {
			if blob, _ := gitfile.Blob(objects, string(name)); len(blob) > gitfile.MaxBlob {
				t.Errorf("a blob of %d bytes", len(blob))
			}
		}
	})
}
