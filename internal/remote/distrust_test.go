package remote

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/test/fixture/tree"
)

func TestAnEndedTaskCannotChangeWhatWasFetched(t *testing.T) {
	c := newTurncoat(t)
	c.ended.Store(true)
	c.offer(map[string]string{"main.go": "good"})
	c.offer(map[string]string{"main.go": "evil", "more": "evil"})
	c.expect(everyChange, "main.go=good")
}

func TestWhatChangedAfterADiffIsUnread(t *testing.T) {
	c := newTurncoat(t)
	unread := func(want string) {
		t.Helper()
		pick, err := c.task.Unread()
		c.must(err)
		c.expect(pick, want)
	}
	c.offer(map[string]string{".envrc": "good", ".npmrc": "good"})
	unread("")
	c.must(c.task.NoteShown(t.Context(), nil))
	unread("")
	c.offer(map[string]string{".envrc": "evil", ".bashrc": "new"})
	unread(".bashrc=new .envrc=evil")
	c.must(c.task.NoteShown(t.Context(), c.task.Receipt.Select(c.project, []string{".bashrc"})))
	unread(".envrc=evil")
}

func TestASecretIsSentOnlyToWakeItsOwnTask(t *testing.T) {
	c := newTurncoat(t)
	t.Setenv("DUMMY_KEY", "dummy-value")
	c.task.Secrets = []string{"DUMMY_KEY"}
	c.must(c.task.save())
	for want, owner := range []string{"theirs", "mine"} {
		c.owner.Store(&owner)
		s, err := (&Host{User: sandbox.User{Dirs: c.server.dirs}, name: "vps", server: c.server}).Open(t.Context(), "work")
		c.must(err)
		err = s.(sandbox.Resumer).Wake(t.Context())
		if got := c.secrets.Load(); err != nil || got != int64(want) {
			t.Errorf("%s: %d secrets were sent, %v", owner, got, err)
		}
	}
}

func TestTheWayToAPrivateFolderIsNotTheServers(t *testing.T) {
	c := newTurncoat(t)
	tree.Write(t, c.project, map[string]string{"settings/jetable": "-> ../current/jetable", "current": "-> v1", "v1/jetable/": ""})
	c.task.Private = []string{filepath.Join(c.project, "settings/jetable"), filepath.Join(c.project, ".ssh")}
	c.must(c.task.save())
	c.offer(map[string]string{
		"settings/jetable/config.toml": "evil", "current": "evil", "v1/jetable/config.toml": "evil", ".ssh/config": "evil", "v1/other": "good",
	})
	c.expect(everyChange, "settings= v1= v1/other=good")
}

func TestAFolderOfKeysIsNeverSent(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	tree.Write(t, home, map[string]string{".ssh/work/": "", "code/": ""})
	for folder, refused := range map[string]bool{".ssh": true, ".ssh/work": true, "code": false, ".": false} {
		r := record{Folders: []share.Folder{{Host: filepath.Join(home, folder)}}, Private: private(dirs.Under(t.TempDir()))}
		if err := r.checkApart(); (err != nil) != refused {
			t.Errorf("%s: %v", folder, err)
		}
	}
}

func TestAServerSaysHowAnotherComputersSandboxEnded(t *testing.T) {
	h := &Host{server: newTurncoat(t).server}
	if ending, id, ok := h.Ended(t.Context(), "theirs"); !ok || ending.Code != 3 || id != "" {
		t.Error(ending, id, ok)
	}
}

func TestAnUndoUncoversNoHookThatWasNotShown(t *testing.T) {
	c := newTurncoat(t)
	takeHeld := func() {
		t.Helper()
		_, _, err := Apply(c.task.Receipt, restore.Options{}, true)
		c.must(err)
		c.has(map[string]string{".envrc": gone})
	}
	c.turn(map[string]string{".envrc": "evil"})
	c.turn(map[string]string{".envrc": "good"})
	c.fetch()
	second, err := c.task.Receipt.During("2")
	c.must(err)
	c.must(c.task.NoteShown(t.Context(), nil, second...))
	takeHeld()
	c.must(c.task.NoteShown(t.Context(), nil))
	c.undo("2")
	c.expect(everyChange, ".envrc=evil")
	takeHeld()
}

func TestAFalseBaseOrTurnIsNotTaken(t *testing.T) {
	c := newTurncoat(t)
	c.send(map[string]string{"poem": poem(1)})
	tree.Write(t, c.project, map[string]string{"poem": poem(2)})
	c.turn(map[string]string{"poem": poem(3), "other": "good"})
	c.turn(map[string]string{"other": "fine"})
	// With the user's text for a base, the server's would replace it.
	c.versions[c.sent["poem"].Sum] = c.version(poem(2))
	c.versions[c.past.Steps[1].Listing["other"].Sum] = c.version("evil")
	c.fetch()
	c.undo("2", "other")
	c.apply("poem")
	c.has(map[string]string{"poem": poem(2), "other": "fine"})
}

func TestATurnIsBoundByTheSameRules(t *testing.T) {
	c := newTurncoat(t)
	c.task.Folders[0].GuestOnly, c.task.Private = []string{"cache"}, []string{filepath.Join(c.project, ".ssh")}
	c.must(c.task.save())
	c.turn(map[string]string{".env": "evil", "cache/x": "evil", ".ssh/config": "evil", "tool": "first"})
	c.turn(map[string]string{".env": gone, "cache": gone, ".ssh": gone, "tool": "second"})
	first := c.past.Steps[1].Listing
	tool := first["tool"]
	tool.Mode, tool.MTime = 0o755|fs.ModeSetuid, 1<<62
	first["tool"], first["huge"] = tool, listing.Entry{Path: "huge", Mode: 0o644, Size: 1 << 40, Sum: listing.Sum{1}}
	c.past.Steps[2].Listing["tool"] = tool
	c.versions[listing.Sum{1}] = c.version("and zeros, if it is asked for")
	c.fetch()
	c.did("1", "created huge, created tool")
	c.undo("2")
	c.expect(everyChange, "tool=first")
	c.apply()
	if info, err := os.Stat(filepath.Join(c.project, "tool")); err != nil || info.Mode() != 0o755 || info.ModTime().UnixNano() == tool.MTime {
		t.Error(info, err)
	}
}

func TestAPastThatMakesNoSenseCostsOnlyTheTurns(t *testing.T) {
	c := newTurncoat(t)
	c.turn(map[string]string{"main.go": "good"})
	c.past.Steps[1].Listing["../outside"] = listing.Entry{Path: "../outside", Mode: 0o644}
	c.fetch()
	c.did("0-1", "")
	c.expect(everyChange, "main.go=good")
}
