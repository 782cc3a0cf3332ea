package restore

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/test/fixture/memory"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

// In the model a file is numbered lines, each of which is what the last edit that stands made of it.
// The sandbox has the even lines and the user the odd ones, so only turns can conflict.
const (
	modelLines = 8
	heldFile   = "held"
	byUser     = -1
)

var modelFiles = []string{"a", "d/b", heldFile}

type modelEdit struct {
	file       string
	line, turn int
	text       string
}

type model struct {
	t     *rapid.T
	s     *standin.Sandbox
	edits []*modelEdit
	// stands has the edits that count, and applied those to heldFile that the host has.
	stands, applied map[*modelEdit]bool
	// marks[n] ends turn n, and ends[n] is what stood then. undos has what stood before each that can be redone.
	marks       []journal.Mark
	ends, undos []map[*modelEdit]bool
}

func (m *model) pick(n int) int { return rapid.IntRange(0, n-1).Draw(m.t, "pick") }

func (m *model) text(file string, counts func(*modelEdit) bool) (lines []string) {
	for i := range modelLines {
		lines = append(lines, fmt.Sprintln("line", i))
	}
	for _, e := range m.edits {
		if e.file == file && counts(e) {
			lines[e.line] = e.text
		}
	}
	return lines
}

func (m *model) check() {
	for _, file := range modelFiles {
		want := m.text(file, func(e *modelEdit) bool { return e.turn == byUser || file != heldFile && m.stands[e] || m.applied[e] })
		if got, _ := os.ReadFile(m.s.Path(file)); string(got) != strings.Join(want, "") {
			m.t.Fatalf("%s holds\n%swant\n%s", file, got, strings.Join(want, ""))
		}
	}
	seen := slices.Collect(strings.Lines(m.s.Sees(heldFile)))
	for i, want := range m.text(heldFile, func(e *modelEdit) bool { return m.stands[e] }) {
		if i%2 == 0 && seen[i] != want {
			m.t.Fatalf("the guest sees %q, want %q", seen[i], want)
		}
	}
}

// edit returns a file's text with one line changed.
func (m *model) edit(file, text string, turn, line int) string {
	e := &modelEdit{file, line, turn, fmt.Sprintln("edit", len(m.edits))}
	m.edits, m.stands[e] = append(m.edits, e), true
	lines := slices.Collect(strings.Lines(text))
	lines[line] = e.text
	return strings.Join(lines, "")
}

func (m *model) sandboxWrites(*rapid.T) {
	file := modelFiles[m.pick(len(modelFiles))]
	text := m.edit(file, m.s.Sees(file), len(m.marks), 2*m.pick(modelLines/2))
	switch m.undos = nil; {
	case file == heldFile:
		m.s.Hold(file, text)
	case m.pick(2) == 0:
		m.s.Write(file, text)
	default:
		m.s.Write("draft", text)
		m.s.Rename("draft", file)
	}
}

func (m *model) userWrites(t *rapid.T) {
	file := modelFiles[m.pick(len(modelFiles))]
	path := m.s.Path(file)
	old, err := os.ReadFile(path)
	awaitTick(t, path)
	if err == nil && m.pick(4) > 0 {
		err = os.WriteFile(path, []byte(m.edit(file, string(old), byUser, 1+2*m.pick(modelLines/2))), 0)
	}
	if err == nil && m.pick(2) == 0 {
		err = os.Chtimes(path, tree.Past, tree.Past)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// awaitTick waits until the file system's clock has passed a file's last change, as it has for any person.
func awaitTick(t tree.T, path string) {
	for {
		probe, err := os.CreateTemp("", "tick")
		if err != nil {
			t.Fatalf("%v", err)
		}
		now, _ := nofollow.Stat(probe)
		_, _ = probe.Close(), os.Remove(probe.Name())
		if last, _ := nofollow.Lstat(path); now.Changed.After(last.Changed) {
			return
		}
		time.Sleep(200 * time.Microsecond)
	}
}

func (m *model) endTurn(*rapid.T) {
	m.marks, m.ends = append(m.marks, m.s.Mark()), append(m.ends, maps.Clone(m.stands))
}

// change runs an undo or a rewind that is to leave just some edits standing, and some files as they are.
func (m *model) change(stands map[*modelEdit]bool, kept []string, do func() (Result, error)) {
	result, err := do()
	var got []string
	for _, p := range result.Kept {
		got = append(got, p.Path)
	}
	if err != nil || len(result.Failed) > 0 || !slices.Equal(got, kept) {
		m.t.Fatalf("%+v, %v; want %q kept", result, err, kept)
	}
	if result.Dir != "" {
		m.undos = append(m.undos, m.stands)
	}
	m.stands = stands
}

func (m *model) undo(turn int) (kept []string) {
	for _, file := range modelFiles {
		for i, e := range m.edits {
			if e.file == file && e.turn == turn && m.stands[e] && slices.ContainsFunc(m.edits[i:], func(later *modelEdit) bool {
				return later.file == file && later.line == e.line && later.turn != turn && m.stands[later]
			}) {
				kept = append(kept, file)
				break
			}
		}
	}
	stands := maps.Clone(m.stands)
	maps.DeleteFunc(stands, func(e *modelEdit, _ bool) bool { return e.turn == turn && !slices.Contains(kept, e.file) })
	span := journal.Span{To: m.marks[turn]}
	if turn > 0 {
		span.From = m.marks[turn-1]
	}
	m.change(stands, kept, func() (Result, error) { return Undo(m.s.Receipt(), Options{During: []journal.Span{span}}) })
	return kept
}

func (m *model) undoTurn(t *rapid.T) {
	m.endTurn(t)
	m.undo(m.pick(len(m.marks)))
}

func (m *model) rewind(t *rapid.T) {
	m.endTurn(t)
	turn := m.pick(len(m.marks))
	m.change(maps.Clone(m.ends[turn]), nil, func() (Result, error) { return Rewind(m.s.Receipt(), m.marks[turn], Options{}) })
}

func (m *model) redo(t *rapid.T) {
	if n := len(m.undos) - 1; n >= 0 {
		clean(t)(Redo(m.s.Receipt(), Options{}))
		m.stands, m.undos = m.undos[n], m.undos[:n]
	}
}

func (m *model) apply(t *rapid.T) {
	m.endTurn(t)
	clean(t)(Apply(m.s.Receipt(), Options{}))
	m.applied = maps.Clone(m.stands)
	maps.DeleteFunc(m.applied, func(e *modelEdit, _ bool) bool { return e.file != heldFile })
}

func TestAnyMixOfEditsAndUndosFollowsTheModel(t *testing.T) {
	memory.Use(t)
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(base, "")
		defer os.RemoveAll(dir)
		project := filepath.Join(dir, "project")
		m := &model{t: t, stands: map[*modelEdit]bool{}}
		for _, file := range modelFiles {
			tree.Write(t, project, files{file: strings.Join(m.text(file, nil), "")})
		}
		m.s = standin.Start(t, dir, receipt.Header{Project: project})
		defer m.s.Stop()
		steps := []func(*rapid.T){m.sandboxWrites, m.sandboxWrites, m.sandboxWrites, m.userWrites, m.userWrites, m.endTurn, m.undoTurn, m.rewind, m.redo, m.apply}
		for range m.pick(25) {
			steps[m.pick(len(steps))](t)
			m.check()
		}

		// Undoing every turn, in any order that has no conflict, leaves the user's edits alone.
		m.endTurn(t)
		left := make([]int, len(m.marks))
		for i := range left {
			left[i] = i
		}
		for left = rapid.Permutation(left).Draw(t, "order"); len(left) > 0; m.check() {
			if turn := left[0]; len(m.undo(turn)) > 0 {
				left = append(left, turn)
			}
			left = left[1:]
		}
		clean(t)(Undo(m.s.Receipt(), Options{}))
		for _, file := range modelFiles {
			want := strings.Join(m.text(file, func(e *modelEdit) bool { return e.turn == byUser }), "")
			if got, _ := os.ReadFile(m.s.Path(file)); string(got) != want {
				t.Fatalf("in the end %s holds\n%swant\n%s", file, got, want)
			}
		}
	})
}
