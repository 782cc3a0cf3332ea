package remote

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/test/fixture/tree"
)

// poem has nine lines far apart, and marks those that are named.
func poem(marked ...int) string {
	lines := make([]string, 90)
	for i := range lines {
		lines[i] = strconv.Itoa(i)
	}
	for _, n := range marked {
		lines[10*n] += " changed"
	}
	return strings.Join(lines, "\n") + "\n"
}

func TestApplyMergesWithEditsOfAnyTime(t *testing.T) {
	c := newTurncoat(t)
	long := strings.Repeat(poem(), small/len(poem())+1)
	c.send(map[string]string{"early": poem(), "late": "late\n" + poem(), "touched": "a", "sly": "aaa", "long": "first\n" + long})
	sly, _ := os.Stat(filepath.Join(c.project, "sly"))
	tree.Write(t, c.project, map[string]string{"early": poem(1), "touched": "a", "sly": "bbb", "long": "mine\n" + long})
	c.must(os.Chtimes(filepath.Join(c.project, "sly"), sly.ModTime(), sly.ModTime()))
	c.turn(map[string]string{"early": poem(2), "late": "late\n" + poem(2), "touched": "b", "sly": "ccc", "long": "first\n" + long + "last\n"})
	c.fetch()
	tree.Write(t, c.project, map[string]string{"late": "late\n" + poem(3)})
	c.must(os.Chtimes(filepath.Join(c.project, "touched"), time.Now(), time.Unix(5, 0)))

	changes, err := c.task.Receipt.Changes()
	c.must(err)
	if old, _ := changes[0].Old.Bytes(small); string(old) != poem() || changes[0].Conflict {
		t.Errorf("the diff of %s starts from %q", changes[0].Path, old)
	}
	c.apply("sly")
	c.has(map[string]string{"early": poem(1, 2), "late": "late\n" + poem(2, 3), "touched": "b", "sly": "bbb", "long": "mine\n" + long + "last\n"})
}

func TestTurnsOutlastTheServerWhateverItsClock(t *testing.T) {
	for _, clock := range []journal.Mark{1000, journal.Forever - 1000} {
		c := newTurncoat(t)
		c.clock = clock
		c.send(map[string]string{"poem": poem(), "old": "old"})
		c.turn(map[string]string{"poem": poem(1), "brief": "x"})
		c.turn(map[string]string{"poem": poem(1, 2), "brief": gone, "old": gone, "new/link": "-> ../poem"})
		c.turn(map[string]string{"poem": poem(1, 2, 3)})
		c.ended.Store(true)
		c.fetch()
		c.server.Close()

		c.did("1", "created brief, modified poem")
		c.did("2", "deleted brief, created new/link, deleted old, modified poem")
		c.undo("2")
		c.expect(everyChange, "brief=x poem="+poem(1, 3))
		c.rewind(2)
		c.expect(everyChange, "new= new/link= old= poem="+poem(1, 2))
		c.rewind(0)
		c.expect(everyChange, "")
		c.rewind(3)
		c.apply()
		c.has(map[string]string{"poem": poem(1, 2, 3), "brief": gone, "old": gone, "new/link": poem(1, 2, 3)})
		c.undo("1-2")
		c.apply()
		c.has(map[string]string{"poem": poem(3), "brief": gone, "old": "old", "new": gone})
		if now := journal.Now().Time(); now.After(time.Now().Add(time.Hour)) {
			t.Errorf("the server has set this computer's marks to %v", now)
		}
	}
}

func TestATurnThatBuildsOnAnUndoneOneIsAConflict(t *testing.T) {
	c := newTurncoat(t)
	c.send(map[string]string{"a": "first", "b": "first"})
	c.turn(map[string]string{"a": "bad", "b": "bad"})
	c.fetch()
	c.undo("1")
	c.turn(map[string]string{"a": "bad, and more", "b": "bad, and more", "c": "new"})
	c.fetch()
	c.apply("a", "b")
	c.has(map[string]string{"a": "first", "b": "first", "c": "new"})

	_, _, err := Apply(c.task.Receipt, restore.Options{Force: true, Paths: c.task.Receipt.Select(c.project, []string{"a"})}, false)
	c.must(err)
	c.has(map[string]string{"a": "bad, and more", "b": "first"})
	c.undo("2")
	c.apply()
	c.has(map[string]string{"a": "first", "b": "first", "c": gone})
}

func TestToGoBackFurtherIsNoConflict(t *testing.T) {
	c := newTurncoat(t)
	c.send(map[string]string{"a": "0", "b": "0"})
	for _, text := range []string{"1", "2", "3"} {
		c.turn(map[string]string{"a": text, "b": text})
	}
	c.fetch()
	c.undo("3")
	c.turn(map[string]string{"a": "1", "b": gone})
	c.fetch()
	c.apply()
	c.has(map[string]string{"a": "1", "b": gone})
}

func TestAReceiptThatWasAllUndoneHasStillChangedSomething(t *testing.T) {
	c := newTurncoat(t)
	c.turn(map[string]string{"a": "new"})
	c.fetch()
	c.undo("1")
	if changed, err := c.task.Receipt.Changed(); !changed || err != nil {
		t.Error(changed, err)
	}
}

func TestWhatARestoreDidIsNoTurns(t *testing.T) {
	c := newTurncoat(t)
	c.send(map[string]string{"poem": poem()})
	c.turn(map[string]string{"poem": poem(1)})
	tree.Write(t, c.files, map[string]string{"poem": poem(), "stray": "x"})
	c.turn(map[string]string{"poem": poem(2)})
	c.fetch()
	c.did("0-2", "modified poem")
	c.undo("2")
	c.expect(everyChange, "stray=x")
	c.rewind(1)
	c.expect(everyChange, "poem="+poem(1))
}

func TestAnOlderServerHasResultsButNoTurns(t *testing.T) {
	c := newTurncoat(t)
	c.old = true
	c.send(map[string]string{"early": poem(1), "late": poem()})
	early, _ := os.Stat(filepath.Join(c.project, "early"))
	tree.Write(t, c.project, map[string]string{"early": poem(3)})
	c.must(os.Chtimes(filepath.Join(c.project, "early"), early.ModTime(), early.ModTime()))
	c.offer(map[string]string{"early": poem(1, 2), "late": poem(2)})
	tree.Write(t, c.project, map[string]string{"late": poem(1)})
	if _, err := c.task.Receipt.During("1"); err == nil || !strings.Contains(err.Error(), "an older jetable ran it on vps") {
		t.Error(err)
	}
	c.apply("early")
	c.has(map[string]string{"early": poem(3), "late": poem(1, 2)})
}

func TestWhatWasFetchedWithNoRecordGoesOn(t *testing.T) {
	c := newTurncoat(t)
	c.send(map[string]string{"poem": poem(), "back": "first"})
	c.fetchAsRelease1(map[string]string{"poem": poem(1), "back": "second", "idle": "x"})
	tree.Write(t, c.project, map[string]string{"poem": poem(3)})
	c.offer(map[string]string{"poem": poem(1, 2), "back": "first"})
	c.expect(everyChange, "idle=x poem="+poem(1, 2))
	c.apply()
	c.has(map[string]string{"poem": poem(1, 2, 3), "back": "first", "idle": "x"})
}

func TestAFetchThatWasCutShortIsDoneOnce(t *testing.T) {
	c := newTurncoat(t)
	c.send(map[string]string{"poem": poem()})
	c.turn(map[string]string{"poem": poem(1)})
	c.turn(map[string]string{"poem": poem(1, 2)})
	c.fetch()
	c.task.Through = nil
	c.must(c.task.save())
	c.must(listing.Listing{}.Save(c.task.listingFile(c.project, "fetched")))
	c.undo("1")
	c.fetch()
	c.did("2", "modified poem")
	c.expect(everyChange, "poem="+poem(2))
}
