//go:build linux

package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/model"
)

// A terminalAgent says how to talk to an agent's own screen.
type terminalAgent struct{ name, keyVariable, ready, exit string }

var claude = terminalAgent{"claude", "ANTHROPIC_API_KEY", `bypass.{1,12}permissions.{1,12}on|for.{1,12}shortcuts`, "/exit"}

// An older gVisor's terminal never returns from the empty write that Claude Code ends with.
func TestClaudeCodeExitsBehindGVisor(t *testing.T) { claude.talkAndExit(t, settings.GVisor) }

// talkAndExit has two turns on a terminal, and leaves as a user would.
func (a terminalAgent) talkAndExit(t *testing.T, wall settings.Wall) {
	b := box.New(t).Behind(wall, "")
	b.Env = append(b.Env, a.keyVariable+"="+key, "TERM=xterm-256color")
	args := []string{a.name}
	if wall == settings.Process {
		args = append(append(args, "--permission-mode=bypassPermissions"), a.installOnHost(b)...)
	}
	m := serveModel(t, model.Run("touch one"), model.Say("Bonjour."), model.Run("touch two"), model.Say("Adieu."))
	terminal := b.Terminal(b.HostCommand("sh", append([]string{"-c", `"$0" "$@"; echo "jetable ended with $?."`, box.Program()}, args...)...))
	terminal.Expect(a.ready)
	enter := func(text string) {
		terminal.Type(text)
		terminal.Expect("(?s)" + strings.Join(strings.Split(strings.TrimPrefix(text, "/"), ""), ".*?")) // It may draw in between.
		time.Sleep(time.Second)                                                                         // Codex takes an Enter that comes sooner than a person's for part of a paste
		terminal.Type("\r")
	}
	enter("Salutations")
	terminal.Expect(`Bonjour\.`)
	holds(t, "the conversation", m.Last().Body, "Salutations")
	awaitEnd(t, b, 1)
	enter("Farewell")
	terminal.Expect(`Adieu\.`)
	awaitEnd(t, b, 2)
	enter(a.exit)
	box.Equal(t, terminal.Expect(`jetable ended with (\d+)\.`)[1], "0")
	box.Equal(t, b.Turns(), `1 "Salutations" ["touch one"] [one]`+"\n"+`2 "Farewell" ["touch two"] [two]`)
}

// installOnHost copies the agent out of its image, since the process wall runs this computer's own. It returns the flags that show it.
func (a terminalAgent) installOnHost(b *box.Box) []string {
	const pack = `tar -C /usr/local --transform s,^/usr/local,.., -c bin lib/node_modules` // which makes the links relative
	dir := filepath.Join(b.Home, "agent")
	b.Host("mkdir " + dir + "; " + box.Program() + " run --offline --isolation gvisor --agent " + a.name + " -- " + pack + " | tar -x -C " + dir)
	b.Env = append(b.Env, "PATH="+filepath.Join(dir, "bin")+":"+os.Getenv("PATH"))
	return []string{"--readable", dir}
}

func TestClaudeCodeTakesAPastedImage(t *testing.T) { claude.takesAnImage(t) }

func (a terminalAgent) takesAnImage(t *testing.T) {
	b := box.New(t).Behind(settings.GVisor, "").Desktop()
	b.Env = append(b.Env, a.keyVariable+"="+key)
	m := serveModel(t, model.Say("Bonjour."))
	terminal := b.Terminal(b.Command(a.name))
	terminal.Expect(a.ready)
	if a.name == "codex" { // which shows a prompt while it starts, and takes what is pasted there for text
		terminal.Expect(`YOLO`)
	}
	time.Sleep(time.Second)
	terminal.Type("\x16")
	terminal.Expect(`\[Image|image\.png`)
	time.Sleep(time.Second)
	terminal.Type("\r")
	wanted := "iVBORw0KGgo"
	if a.name == "gemini" { // which, as natively, leaves it to the model to read
		wanted = "/image.png"
	}
	box.Await(t, "the image", func() bool { return strings.Contains(fmt.Sprint(m.Requests()), wanted) })
}
