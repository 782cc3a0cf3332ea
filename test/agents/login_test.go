//go:build linux

package agents

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/model"
)

const accessToken = "sk-ant-oat01-fixture-access"

// provider signs anyone in to a subscription, and is otherwise the model.
func provider(m *model.Server) http.Handler {
	mux := http.NewServeMux()
	answer := func(pattern, body string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, body)
		})
	}
	answer("/v1/oauth/token", `{"access_token":"`+accessToken+`","refresh_token":"fixture-refresh","expires_in":86400,"scope":"user:inference user:profile"}`)
	answer("/api/oauth/profile", `{"account":{"uuid":"a","email":"test@example.test"},"organization":{"uuid":"o","organization_type":"claude_max"}}`)
	answer("/api/oauth/claude_cli/roles", `{}`)
	mux.Handle("/", m)
	return mux
}

func TestOneSignInServesTheNextProject(t *testing.T) {
	b := box.New(t).Quickly(settings.GVisor)
	b.Env = append(b.Env, "TERM=xterm-256color")
	n, m := newInternet(t), model.New(model.Say("Signed in."))
	n.Site("platform.claude.com", provider(m))
	n.Site("api.anthropic.com", provider(m))
	own := filepath.Join(b.Home, ".claude/.credentials.json")
	b.Write(own, "the host's own login")

	signIn := b.Command("claude", "--", "auth", "login")
	terminal := b.Terminal(signIn)
	terminal.Expect("Paste code")
	terminal.Type("fixture-code#state\r")
	terminal.Expect("(?i)login successful")
	if err := signIn.Wait(); err != nil {
		t.Fatal(err)
	}

	b.Project = t.TempDir()
	holds(t, "the output", b.Must("claude", "--", "-p", "Hello."), "Signed in.")
	if got := m.Last().Key; got != accessToken || b.Read(own) != "the host's own login" {
		t.Errorf("the model got %q, and the host has %q", got, b.Read(own))
	}
}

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

func TestSandboxesShareOneLogin(t *testing.T) {
	b := withOwnAgent(t)
	first, second := b.Start("--agent", "mine"), b.Start("--agent", "mine")
	b.Project = t.TempDir()
	sandboxes := []*box.Sandbox{first, second, b.Start("--agent", "mine")}
	first.Must("test ! -e ~/.mine/auth.json")

	for i, save := range []string{"echo %s >auth.json", "echo %s >new && mv new auth.json", "echo %s >new && mv new auth.json", "rm auth.json; echo %s >auth.json"} {
		token := strings.Repeat("t", 9-i)
		sandboxes[i%3].Must("cd ~/.mine; " + fmt.Sprintf(save, token))
		for _, s := range sandboxes {
			if got := s.Must("cat ~/.mine/auth.json"); got != token {
				t.Errorf("after %q, %s reads %q", save, s.Name, got)
			}
		}
	}
	holds(t, "the host's login", b.Host("cat ~/.mine/auth.json"), "the host's own login")

	first.Must("touch ~/.mine/chats/first")
	for _, s := range sandboxes[1:] {
		if got := s.Must("ls ~/.mine/chats"); got != "" {
			t.Errorf("%s sees another's conversations: %s", s.Name, got)
		}
	}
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
