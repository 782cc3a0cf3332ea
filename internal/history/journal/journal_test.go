package journal_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

func start(t *testing.T, files map[string]string) *standin.Sandbox {
	project := t.TempDir()
	tree.Write(t, project, files)
	s := standin.Start(t, t.TempDir(), receipt.Header{Project: project})
	t.Cleanup(func() { s.Stop() })
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(s *standin.Sandbox) (*journal.Record, error) {
	return s.Receipt().Record(s.Receipt().Content(), s.Project)
}

func expectSaved(t *testing.T, s *standin.Sandbox, path, want string) {
	t.Helper()
	record, err := read(s)
	must(t, err)
	if got, err := record.Paths[path].Entries[0].Before.Bytes(1 << 30); string(got) != want {
		t.Errorf("saved %.20q of %s, want %.20q (%v)", got, path, want, err)
	}
}

// stored returns the space that the receipts take.
func stored(t *testing.T, s *standin.Sandbox) int64 { return space(t, filepath.Dir(s.Dir())) }

func space(t *testing.T, dir string) (total int64) {
	folder, err := nofollow.Open(dir)
	must(t, err)
	defer folder.Close()
	must(t, folder.Walk(".", func(_ string, info nofollow.Info, err error) error {
		total += info.DiskSize
		return err
	}))
	return total
}

func TestOnlyWhatIsAtRiskIsCopied(t *testing.T) {
	big := strings.Repeat("x", 1<<20)
	s := start(t, map[string]string{"untouched": big, "mode": big, "removed": big, "log": "", "sparse": ""})
	must(t, os.Truncate(s.Path("sparse"), 1<<36))
	s.Chmod("mode", 0o600)
	s.Write("sparse", "now short")
	for i := range 5000 {
		s.Write("log", strings.Repeat("y", i%10))
	}
	s.Remove("removed")
	if got := stored(t, s); got > 1<<20+400<<10 { // with the reserve
		t.Errorf("the record takes %d bytes", got)
	}
	s.Mark()
	expectSaved(t, s, "removed", big)
}

func TestALogThatBothWriteIsStoredOnce(t *testing.T) { appendInTurns(t, 2<<20, 5e6) }

// appendInTurns has the sandbox and the host add forty lines each to a log.
func appendInTurns(t *testing.T, size int, most int64) {
	first := tree.Noise(1, size-1) + "\n"
	s := start(t, map[string]string{"log": first})
	log, err := os.OpenFile(s.Path("log"), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer log.Close()
	for i := range 40 {
		s.Append("log", fmt.Sprintln("sandbox", i))
		line := fmt.Sprintln("host", i)
		_, err := log.WriteString(line)
		must(t, err)
		first += line
	}
	r := s.Stop()
	if got := stored(t, s); got >= most {
		t.Errorf("the record takes %d bytes", got)
	}
	result, err := restore.Undo(r, restore.Options{})
	if got, _ := os.ReadFile(s.Path("log")); string(got) != first || err != nil || len(result.Kept) > 0 {
		t.Errorf("after undo it ends in %q: %+v, %v", got[len(got)-60:], result, err)
	}
}

func TestContentIsStoredOnceAndAFolderIsMovedForNothing(t *testing.T) {
	big := tree.Noise(2, 2<<20)
	s := start(t, map[string]string{"a": big, "b": big, "edited": big, "dir/x": tree.Noise(3, 2<<20), "dir/y": tree.Noise(4, 200<<10)})
	first := tree.Take(t, s.Project)
	for range 2 {
		s.Write("edited", "first line\n"+big)
		s.Remove("a")
		s.Remove("b")
		s.Rename("dir", "moved")
		r := s.Stop()
		_, err := restore.Undo(r, restore.Options{})
		must(t, err)
		tree.Take(t, s.Project).Expect(t, first)
		s = standin.Start(t, filepath.Dir(r.Dir), r.Header)
	}
	if s.Stop(); stored(t, s) > 2<<20+700<<10 {
		t.Errorf("the record takes %d bytes", stored(t, s))
	}
}

func TestAFailedSaveFailsTheWrite(t *testing.T) {
	big := tree.Noise(5, 1<<16)
	s := start(t, map[string]string{"f": big, "g": "small"})
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	// With room for part of a line, and then for the lines but not the content.
	for _, room := range []uint64{10, 4096} {
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: usual.Max}))
		ran := false
		err := s.Journal.Write("f", func() error { ran = true; return nil })
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
		if ran || !errors.Is(err, syscall.EFBIG) {
			t.Fatalf("with room for %d bytes: ran %v, error %v", room, ran, err)
		}
	}
	s.Write("g", "guest")
	s.Write("f", "guest")
	expectSaved(t, s, "f", big)
	expectSaved(t, s, "g", "small")
}

func TestAFileThatWasNotRemovedKeepsItsSavedContent(t *testing.T) {
	first := tree.Noise(6, 1<<20)
	s := start(t, map[string]string{"stays": first})
	if err := s.Journal.Remove("stays", func() error { return syscall.EPERM }); !errors.Is(err, syscall.EPERM) {
		t.Errorf("the operation's error became %v", err)
	}
	must(t, os.WriteFile(s.Path("stays"), []byte("the user"), 0))
	expectSaved(t, s, "stays", first)
}

func TestReopeningAfterATornLine(t *testing.T) {
	s := start(t, map[string]string{"f": "first", "g": "first"})
	s.Write("f", "one")
	if _, err := journal.Open(s.JournalDir(), s.Project, s.Journal.Store(), journal.Options{}); !errors.Is(err, disk.ErrLocked) {
		t.Errorf("a second writer: %v", err)
	}
	must(t, s.Journal.Close())
	steps, err := os.OpenFile(filepath.Join(s.JournalDir(), "steps"), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	_, err = steps.WriteString(`{"t":1,"p":"` + strings.Repeat("torn", 200))
	must(t, errors.Join(err, steps.Close()))

	s.Reopen()
	s.Write("f", "second")
	s.Write("g", "second")
	expectSaved(t, s, "f", "first")
	expectSaved(t, s, "g", "first")
}

func TestWhatCannotBeReadIsAClearError(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"journal.json", `{"version": 99}`, "upgrade jetable"},
		{"steps", "garbage\n", "is damaged"},
		{"steps", `{"t":1,"p":"../out"}` + "\n", "is damaged"},
	} {
		s := start(t, nil)
		must(t, os.WriteFile(filepath.Join(s.JournalDir(), c.file), []byte(c.content), 0o600))
		if _, err := read(s); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", c.content, err)
		}
	}
}

func BenchmarkCreateAndRemove(b *testing.B) {
	s := standin.Start(b, b.TempDir(), receipt.Header{Project: b.TempDir()})
	defer s.Stop()
	nothing := func() error { return nil }
	for b.Loop() {
		_, _ = s.Journal.Create("f", nothing), s.Journal.Remove("f", nothing)
	}
}
