//go:build linux

package agents

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

const ownAgent = `
[agents.mine]
command = ["sh", "-c", 'echo "$MY_KEY $*"; cat ~/.mine/rules.md', "mine"]
flags = ["--model={model}"]
keys = [{ variable = "MY_KEY", host = "api.test" }]
login = ".mine/auth.json"
conversations = [".mine/chats"]
exclusive = true
copy = [".mine/*"]
files = [{ path = ".mine/rules.md", content = "{note}" }]
`

func withOwnAgent(t *testing.T) *box.Box {
	b := box.New(t)
	b.Write(filepath.Join(b.Dirs().Config, "config.toml"), ownAgent)
	b.Write(filepath.Join(b.Home, ".mine/rules.md"), "My rules.")
	b.Write(filepath.Join(b.Home, ".mine/auth.json"), "the host's own login")
	return b
}

func TestSandboxesThatRunAtOnceHaveConversationsOfTheirOwn(t *testing.T) {
	b := withOwnAgent(t)
	first, second := b.Start("--agent", "mine"), b.Start("--agent", "mine")
	first.Must("test ! -e ~/.mine/auth.json; touch ~/.mine/chats/first")
	box.Equal(t, second.Must("ls ~/.mine/chats"), "")
	b.Must("run", "--", "sh", "-c", "test ! -e /var/lib/jetable/login")
}

func TestUsersAddAnAgent(t *testing.T) {
	b := withOwnAgent(t)
	holds(t, "the remark", b.Run("mine").Stderr, "mine has no key and no login; set MY_KEY")
	b.Env = append(b.Env, "MY_KEY="+key)
	output := b.Must("mine", "--model", "large", "--", "--fast")
	holds(t, "the output", output, " --model=large --fast\nMy rules.\n\n# This machine")
	if strings.Contains(output, keyTail) || output[0] == ' ' {
		t.Errorf("the guest had the real key, or none: %s", output)
	}
	if output := b.Must("--agent", "mine", "--offline"); output[0] != ' ' {
		t.Errorf("an offline sandbox had a key, which opens its host: %s", output)
	}
	holds(t, "the error", b.Run("mien").Stderr, `did you mean "mine"?`)
}
