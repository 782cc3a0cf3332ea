package held_test

import (
	"os"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/history/held"
)

func TestDroppedScratchLeavesTheLog(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	put(t, s, "cache", "1", held.Entry{Scratch: true})
	put(t, s, "waits", "2", held.Entry{})
	moved := put(t, s, "old", "3", held.Entry{})
	moved.Scratch = true
	check(t, s.Commit(held.Edit{Path: "moved", Entry: &moved}, held.Edit{Path: "old"}))
	changes, late := want(t, dir, "waits=2"), open(t, dir)

	check(t, s.DropScratch())
	log, err := os.ReadFile(logOf(t, dir))
	if check(t, err); strings.Contains(string(log), "cache") {
		t.Errorf("the log is %s", log)
	}
	for path := range open(t, dir).Scratch() {
		t.Errorf("%s is back", path)
	}
	if late.Commit(held.Edit{Path: "waits"}) == nil {
		t.Error("a write to the old log was lost in silence")
	}
	want(t, dir, "waits=2")
	check(t, held.Settle(dir, changes[0], held.Stamp{Present: true}))
	want(t, dir)
}
