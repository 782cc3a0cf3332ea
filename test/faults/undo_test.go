//go:build linux

package faults

import (
	"path"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

// Undo and apply involve no machine, so a stand-in makes their receipts.
func (tr *trial) standIn() *standin.Sandbox {
	return standin.Start(tr.t, tr.Dirs().Receipts(), receipt.Header{Project: tr.Project})
}

// expectNoneTorn checks that each file is one of its two versions, or is missing only if one of them is.
func (tr *trial) expectNoneTorn(one, other tree.Snapshot) {
	tr.t.Helper()
	now, one, other := tr.files().Timeless(), one.Timeless(), other.Timeless()
	for _, names := range []tree.Snapshot{now, one} {
		for name := range names {
			if now[name] != one[name] && now[name] != other[name] && path.Base(name) != ".jetable-partial" {
				tr.t.Fatalf("%s is %q, and neither %q nor %q", name, now[name], one[name], other[name])
			}
		}
	}
}

func undo(*testing.T, *box.Box) func(*trial) {
	return func(tr *trial) {
		names, before := tr.project(150)
		s := tr.standIn()
		for _, name := range names {
			switch tr.random.IntN(5) {
			case 0:
				s.Remove(name)
			case 1:
				s.Rename(name, name+".moved")
			case 2:
				s.Chmod(name, 0o600)
			case 3:
				s.Write("new/"+name, tr.content())
			default:
				s.Write(name, tr.content())
			}
		}
		s.Stop()
		after := tr.files()

		said := tr.strike("undo").Stderr
		tr.expectNoneTorn(before, after)
		tr.Must("undo")
		tr.files().Expect(tr.t, before)
		// Nor is the sandbox's work lost, unless undo has said that a full disk had no room for it.
		if tr.victim == disk && strings.Contains(said, "--redo may not bring back") {
			return
		}
		for range 3 {
			if r := tr.Run("undo", "--redo"); r.Status != 0 && !strings.Contains(r.Stderr, "no undo to take back") {
				tr.t.Fatal(r)
			}
		}
		tr.files().Timeless().Expect(tr.t, after.Timeless())
	}
}

func apply(*testing.T, *box.Box) func(*trial) {
	return func(tr *trial) {
		names, before := tr.project(150)
		s := tr.standIn()
		wanted := map[string]string{"link": "-> untouched", "untouched": tr.Read("untouched")}
		for _, name := range names {
			switch tr.random.IntN(4) {
			case 0:
				s.Hold(name, standin.Deleted)
				wanted[path.Dir(name)+"/"] = ""
				continue
			case 1:
				wanted[name] = tr.Read(name)
				name += ".new"
			}
			wanted[name] = tr.content()
			s.Hold(name, wanted[name])
		}
		s.Stop()
		model := tr.t.TempDir()
		tree.Write(tr.t, model, wanted)
		after := tree.Take(tr.t, model)
		after["."] = before["."]

		tr.strike("apply")
		tr.expectNoneTorn(before, after)
		tr.Must("apply")
		tr.files().Timeless().Expect(tr.t, after.Timeless())
		tr.Must("undo")
		tr.files().Expect(tr.t, before)
	}
}
