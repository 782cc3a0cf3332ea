//go:build linux && slow

package receipt

import (
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestNumbersGoOnOverARestoreAndARestart(t *testing.T) {
	b := box.New(t).Behind(settings.VM, scriptAgent)
	b.Must("script", "-d", "--keep", "--name", "box", "--", "exec sleep 1000")
	defer b.Run("rm", "-f", "box")
	ask := func(name string) {
		b.Must("exec", "box", "--", "bash", "-ec", "$turn begin "+name+"; touch "+name+"; $turn end")
	}
	b.Must("snapshot", "box", "start")
	ask("one")
	b.Must("restore", "box", "start")
	ask("two")
	b.Must("stop", "--save", "box")
	b.Must("start", "box")
	ask("three")
	box.Equal(t, b.Turns("box"), lines(`1 "one" [] [one]`, `2 "two" [] [two]`, `3 "three" [] [three]`))
	expect(t, b.Run("turns", "box"), 0, "undone")
}
