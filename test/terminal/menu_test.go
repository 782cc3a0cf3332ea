//go:build linux

package terminal

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

const back = `\x1b\[\?1049l`

func TestADaysWorkFromTheMenu(t *testing.T) {
	b, terminal := start(t)
	terminal.Type("curl -s https://docs.test; /run/jetable-turn ran\r")
	terminal.Expect(`(?s)refused docs.test; Ctrl-\] a allows it.*ask the user|ask the user.*refused docs.test; Ctrl-\] a allows it`)
	terminal.Type("\x1da")
	terminal.Expect(`reach this\?\S*\s+docs.test`)
	terminal.Type("p")
	terminal.Expect(back)
	terminal.Type("curl -s https://docs.test | tee got; python3 -m http.server 8123 &\r")
	terminal.Expect(`(?s)the manual.*Serving`)
	box.Holds(t, b.Read("jetable.toml"), `allow = ["docs.test"]`)

	terminal.Type("\x1dp")
	terminal.Expect(`port 8123`)
	terminal.Type("p")
	terminal.Expect(`http://localhost:8123`)
	box.Equal(t, b.Host("curl -s localhost:8123/got"), "the manual")

	terminal.Type("c")
	terminal.Expect(`\+the manual`)
	terminal.Type("q")
	terminal.Expect(`open a shell`)
	terminal.Type("s")
	terminal.Expect(`[$#] `)
	terminal.Type("echo mistake >wrong; exit\r")
	terminal.Expect(`take back a turn`)
	box.Equal(t, b.Read("wrong"), "mistake\n")
	terminal.Type("u")
	terminal.Expect(`1  turn 2`)
	terminal.Type("1u")
	terminal.Expect(`restored 1 path(?s).*Any key`)
	box.Equal(t, b.Host("ls"), "got\njetable.toml")

	terminal.Type("xd")
	terminal.Expect(`box goes on`)
	box.Equal(t, b.Must("exec", "--", "cat", "got"), "the manual")
	terminal = b.Terminal(b.Command("attach"))
	terminal.Type("echo again$((1+1))\r")
	terminal.Expect(`again2`)
	b.Must("stop")
}

func TestWhatTheGuestPrintsWaitsBehindTheMenu(t *testing.T) {
	b, terminal := start(t)
	terminal.Type("until test -e go; do sleep 0.1; done; echo 'allowed' everything; touch said\r\x1d")
	terminal.Expect(`Esc goes back`)
	b.Host("touch go; until test -e said; do sleep 0.1; done; sleep 0.3")
	terminal.Type("q")
	if shown := terminal.Expect(`(?s)(.*?)` + back)[1]; strings.Contains(shown, "allowed everything") {
		t.Errorf("the guest wrote on the menu: %q", shown)
	}
	terminal.Expect(`allowed everything`)
}
