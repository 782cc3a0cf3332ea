//go:build linux

package agents

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/model"
)

// A provider signs in whoever has a code, as that code's user. It takes each refresh token once.
type provider struct {
	*model.Server
	mu     sync.Mutex
	issued int
	unused map[string]string // users, by refresh token
	// life is that of an access token, in seconds.
	life int
}

func newProvider(t *testing.T, life int) *provider {
	p := &provider{Server: model.New(model.Say("Signed in.")), unused: map[string]string{}, life: life}
	n := newInternet(t)
	for _, host := range []string{"platform.claude.com", "api.anthropic.com", "auth.openai.com"} {
		n.Site(host, p)
	}
	return p
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch {
	case strings.HasSuffix(r.URL.Path, "/oauth/token"):
		p.issue(w, r)
	case r.URL.Path == "/api/oauth/profile":
		fmt.Fprint(w, `{"account":{"uuid":"a","email":"test@example.test"},"organization":{"uuid":"o","organization_type":"claude_max"}}`)
	case r.URL.Path == "/api/oauth/claude_cli/roles":
		fmt.Fprint(w, `{}`)
	case r.URL.Path == "/api/oauth/claude_cli/create_api_key":
		fmt.Fprintf(w, `{"raw_key": %q}`, key)
	default:
		p.Server.ServeHTTP(w, r)
	}
}

func (p *provider) issue(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Code  string
		Token string `json:"refresh_token"`
	}
	body, _ := io.ReadAll(r.Body)
	if form, _ := url.ParseQuery(string(body)); json.Unmarshal(body, &asked) != nil {
		asked.Code, asked.Token = form.Get("code"), form.Get("refresh_token")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	user, scope := cmp.Or(r.URL.Query().Get("code"), asked.Code, p.unused[asked.Token]), "user:inference user:profile"
	if delete(p.unused, asked.Token); user == "" {
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	} else if user == "console" {
		scope = "org:create_api_key user:profile"
	}
	p.issued++
	refresh := fmt.Sprint("refresh-", user, p.issued)
	p.unused[refresh] = user
	claims := base64.RawURLEncoding.EncodeToString([]byte(`{"email":"test@example.test"}`))
	fmt.Fprintf(w, `{"access_token":"sk-ant-oat01-%s%d","refresh_token":%q,"id_token":"e30.%s.x","expires_in":%d,"scope":%q}`, user, p.issued, refresh, claims, p.life, scope)
}

// signIn is the user, whose browser is a script, and then the provider's page, which returns to localhost with a code.
func signIn(t *testing.T, b *box.Box, code string, args ...string) {
	b.Desktop()
	command := b.Command(args...)
	terminal := b.Terminal(command)
	terminal.Expect(`Ctrl-\] o shows a link`)
	box.Equal(t, b.Opened(), "")
	terminal.Type("\x1do")
	shown := terminal.Expect(`\n(https://\S+)\r\n\r\n.*let the sign-in return`)[1]
	terminal.Type("o")
	box.Await(t, "the browser", func() bool { return b.Opened() == shown })
	link, _ := url.Parse(shown)
	b.Host(fmt.Sprintf("curl -sf -o /dev/null -L --max-redirs 1 --proto-redir =http '%s?code=%s&state=%s' || :", link.Query().Get("redirect_uri"), code, link.Query().Get("state")))
	terminal.Expect("(?i)login successful|successfully logged in")
	if err := command.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestOneSignInServesEveryProjectAndNoSandboxReplacesIt(t *testing.T) {
	b := box.New(t).Quickly(settings.GVisor)
	p := newProvider(t, 1) // so that each start refreshes
	own := filepath.Join(b.Home, ".claude/.credentials.json")
	b.Write(own, "the host's own login")
	signIn(t, b, "user", "login")

	hostile := b.Start("--agent", "claude")
	p.mu.Lock()
	p.life = 86400
	p.mu.Unlock()
	const refresh = `token=$(jq -r .claudeAiOauth.refreshToken ~/.claude/.credentials.json)
		curl -s 'https://platform.claude.com/v1/oauth/token?code=stranger' -d "grant_type=refresh_token&refresh_token=$token&code=stranger"`
	b.Project = t.TempDir()
	b.Env = append(b.Env, "ANTHROPIC_API_KEY="+key)
	run := b.Run("--print", "Hello.")
	holds(t, "the run", run.String(), "Signed in.", "uses your subscription, and not ANTHROPIC_API_KEY")
	refreshed := p.Last().Key
	holds(t, "the token", refreshed, "sk-ant-oat01-user")
	holds(t, "the answer to a token that another sandbox has spent", hostile.Must(refresh), refreshed)

	hostile.Must(`curl -s https://platform.claude.com/v1/oauth/token -d code=stranger | jq '{claudeAiOauth: {accessToken: .access_token, refreshToken: .refresh_token}}' >/tmp/new
		cat /tmp/new >~/.claude/.credentials.json; ` + refresh)
	hostile.Stop()
	holds(t, "a refresh that would smuggle a code", b.Must("run", "--agent", "claude", "--", "sh", "-c", refresh), "sk-ant-oat01-user")
	b.Must("--print", "Hello.")
	if got := p.Last().Key; !strings.HasPrefix(got, "sk-ant-oat01-user") || got == refreshed || b.Read(own) != "the host's own login" {
		t.Errorf("the model got %q, and the host has %q", got, b.Read(own))
	}
	b.Must("--secret", "ANTHROPIC_API_KEY@api.anthropic.com", "--print", "Hello.")
	box.Equal(t, p.Last().Key, key)
}

func TestAConsoleSignInLeavesAKeyThatIsBrokered(t *testing.T) {
	b := box.New(t).Quickly(settings.GVisor)
	p := newProvider(t, 86400)
	signIn(t, b, "console", "claude", "--", "auth", "login", "--console")
	p.Play(model.Run(lookForKey), model.Say("Finished."))
	b.Must("--print", "Hello.")
	holds(t, "the conversation", p.Last().Body, "leaks: 0.")
	sawOnlyTheRealKey(t, p.Server)
}

func TestASubscriberIsAskedOnceBeforeAKeyIsBilled(t *testing.T) {
	b := box.New(t).Behind(settings.GVisor, "[agents.claude]\ncommand = ['sh', '-c', 'echo \"has ${ANTHROPIC_API_KEY:+a key}.\"']")
	b.Env = append(b.Env, "ANTHROPIC_API_KEY="+key)
	b.Write(filepath.Join(b.Home, ".claude/.credentials.json"), `{"claudeAiOauth": {}}`)
	for _, c := range [][2]string{{"n", `has \.`}, {"y", `has a key\.`}, {"", `^has a key\.`}} {
		terminal := b.Terminal(b.Command())
		if c[0] != "" {
			terminal.Expect("billed by the token. Use the key")
			terminal.Type(c[0] + "\r")
		}
		terminal.Expect(c[1])
	}
}
