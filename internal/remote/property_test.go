//go:build slow

package remote

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/jetable/jetable/test/fixture/tree"
)

// Each turn, and each edit of the user's, marks a line of its own in some of two files.
func TestAnyMixOfTurnsFetchesUndosAndApplies(t *testing.T) {
	rapid.Check(t, func(draw *rapid.T) {
		c := newTurncoat(t)
		defer c.server.Close()
		c.fail = draw
		names := []string{"a", "b"}
		c.send(map[string]string{"a": poem(), "b": poem()})
		theirs, mine, undone, turns := map[string][]int{}, map[string][]int{}, map[int]bool{}, 0
		for range 8 {
			name := rapid.SampledFrom(names).Draw(draw, "file")
			switch action := rapid.SampledFrom([]string{"turn", "turn", "fetch some", "undo", "apply", "edit"}).Draw(draw, "action"); {
			case action == "turn":
				turns++
				theirs[name] = append(theirs[name], turns)
				c.turn(map[string]string{name: poem(theirs[name]...)})
			case action == "fetch some":
				c.fetch(name)
			case action == "undo" && turns > 0:
				n := rapid.IntRange(1, turns).Draw(draw, "turn")
				c.fetch()
				c.undo(fmt.Sprint(n))
				undone[n] = true
			case action == "apply":
				c.apply()
			case action == "edit" && mine[name] == nil:
				text, _ := os.ReadFile(filepath.Join(c.project, name))
				mine[name] = []int{0}
				tree.Write(t, c.project, map[string]string{name: "0 changed" + string(text[1:])})
			}
		}
		c.fetch()
		c.apply()
		for _, name := range names {
			for _, n := range theirs[name] {
				if !undone[n] {
					mine[name] = append(mine[name], n)
				}
			}
			c.has(map[string]string{name: poem(mine[name]...)})
		}
	})
}
