package held_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/history/held"
)

const root = "/project"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *held.Store {
	t.Helper()
	s, err := held.Open(dir, root)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func put(t *testing.T, s *held.Store, path, content string, entry held.Entry) held.Entry {
	t.Helper()
	var err error
	entry.Data, err = s.NewData(func(path string) error { return os.WriteFile(path, []byte(content), 0o644) })
	check(t, err)
	check(t, s.Commit(held.Edit{Path: path, Entry: &entry}))
	return entry
}

// want compares the waiting changes, each written as path=content or path-.
func want(t *testing.T, dir string, want ...string) []held.Change {
	t.Helper()
	changes, err := held.List(dir)
	check(t, err)
	var got []string
	for _, c := range changes {
		if c.Root != root || c.Time.Year() < 2020 {
			t.Errorf("%q has root %q and time %v", c.Path, c.Root, c.Time)
		}
		if c.Data == "" {
			got = append(got, c.Path+"-")
			continue
		}
		content, err := os.ReadFile(c.Data)
		check(t, err)
		got = append(got, c.Path+"="+string(content))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("changes are %q, want %q", got, want)
	}
	return changes
}

func logOf(t *testing.T, dir string) string {
	t.Helper()
	logs, err := filepath.Glob(filepath.Join(dir, "held", "*", "log"))
	if err != nil || len(logs) != 1 {
		t.Fatalf("logs: %v, %v", logs, err)
	}
	return logs[0]
}

func TestNothingOnDiskUntilSomethingIsHeld(t *testing.T) {
	dir := t.TempDir()
	check(t, open(t, dir).DropScratch())
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("found %v", entries)
	}
	want(t, dir)
}

func TestChangesOutliveTheStore(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	base := held.Stamp{Present: true, Mode: 0o644, Size: 3, MTime: 7}
	put(t, s, "a/\xff\n\"", "odd", held.Entry{})
	first := put(t, s, "b", "one", held.Entry{Base: base})
	put(t, s, "b", "two", held.Entry{})
	put(t, s, "cache", "mine", held.Entry{Scratch: true})
	check(t, s.Commit(held.Edit{Path: "gone", Entry: &held.Entry{Base: base}}))

	if changes := want(t, dir, "a/\xff\n\"=odd", "b=two", "gone-"); changes[1].Base != base {
		t.Errorf("the base moved to %+v", changes[1].Base)
	}
	if _, err := os.Lstat(s.DataPath(first.Data)); err == nil {
		t.Error("a replaced version stays on the disk")
	}
	again := open(t, dir)
	if names := slices.Sorted(again.Names(".")); !slices.Equal(names, []string{"b", "cache", "gone"}) || !again.Beneath("a") || again.Beneath("b") {
		t.Errorf("reopened with %q", names)
	}
}

func TestSettleWhileTheSandboxRuns(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	put(t, s, "done", "1", held.Entry{})
	busy := put(t, s, "busy", "1", held.Entry{})
	changes := want(t, dir, "busy=1", "done=1")
	check(t, os.WriteFile(s.DataPath(busy.Data), []byte("12"), 0))
	applied := held.Stamp{Present: true, Size: 1}
	for _, c := range changes {
		check(t, held.Settle(dir, c, applied))
	}
	if left := want(t, dir, "busy=12"); left[0].Base != applied {
		t.Errorf("the base is %+v, so the next apply would see a conflict", left[0].Base)
	}
	swept, err := s.Sweep()
	_, doneIsHeld := s.Get("done")
	if _, busyIsHeld := s.Get("busy"); err != nil || !slices.Contains(swept, "done") || doneIsHeld || !busyIsHeld {
		t.Errorf("swept %q, %v", swept, err)
	}
}

func TestALineCutShortCountsForNothing(t *testing.T) {
	dir := t.TempDir()
	put(t, open(t, dir), "a", "1", held.Entry{})
	log, err := os.ReadFile(logOf(t, dir))
	check(t, err)
	check(t, os.WriteFile(logOf(t, dir), append(log, `[{"path":"a"},{"pa`...), 0))
	want(t, dir, "a=1")
	put(t, open(t, dir), "b", "2", held.Entry{})
	want(t, dir, "a=1", "b=2")
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	put(t, open(t, dir), "a", "1", held.Entry{})
	check(t, os.WriteFile(logOf(t, dir), []byte(`{"version":99}`+"\n"), 0))
	if _, err := held.List(dir); err == nil || !strings.Contains(err.Error(), "upgrade jetable") {
		t.Errorf("got %v", err)
	}
}
