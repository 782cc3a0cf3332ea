package login

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type provider func(*http.Request) string

func (p provider) RoundTrip(r *http.Request) (*http.Response, error) {
	return reply(r, http.StatusOK, []byte(p(r))), nil
}

func signedIn(t testing.TB, content string) Shared {
	s := Shared{Path: filepath.Join(t.TempDir(), "agent/auth.json"), Refresh: []string{"auth.test/token"}}
	if err := os.Mkdir(filepath.Dir(s.Path), 0o700); err != nil || os.WriteFile(s.Path, []byte(content), 0o600) != nil {
		t.Fatal(err)
	}
	return s
}

// refresh returns what the provider was sent, and what is then stored.
func refresh(t *testing.T, s Shared, body, answer string) (sent, stored string) {
	response, err := s.Renew(httptest.NewRequest(http.MethodPost, "/token?code=x", strings.NewReader(body)), "auth.test", provider(func(r *http.Request) string {
		data, _ := io.ReadAll(r.Body)
		sent = r.URL.RawQuery + string(data)
		return answer
	}))
	if err != nil {
		t.Fatal(err)
	} else if response != nil {
		defer response.Body.Close()
	}
	data, _ := Read(s.Path)
	return sent, strings.Join(strings.Fields(string(data)), "")
}

func TestEachAgentsLoginIsRefreshed(t *testing.T) {
	for content, want := range map[string]string{
		`{"claudeAiOauth": {"accessToken": "a", "refreshToken": "r", "expiresAt": 5}}`:                      `{"accessToken":"A","expiresAt":1`,
		`{"tokens": {"id_token": "i", "access_token": "a", "refresh_token": "r"}, "last_refresh": "never"}`: `Z","tokens":{"access_token":"A","id_token":"I","refresh_token":"R"}`,
		`{"other": {"refresh": "o", "access": "a"}, "openai": {"refresh": "r", "access": "a"}}`:             `{"access":"A","refresh":"R"},"other":{"refresh":"o","access":"a"}`,
	} {
		_, stored := refresh(t, signedIn(t, content), "grant_type=refresh_token&refresh_token=r", `{"access_token": "A", "refresh_token": "R", "id_token": "I"}`)
		if !strings.Contains(stored, want) {
			t.Errorf("%s became %s", content, stored)
		}
	}
}

func TestATokenThatAnotherSandboxSpentStillRefreshes(t *testing.T) {
	s := signedIn(t, `{"refresh_token": "first"}`)
	const ask = `{"grant_type": "refresh_token", "refresh_token": "first"}`
	refresh(t, s, ask, `{"access_token": "A", "refresh_token": "second", "expires_in": 1}`)
	if sent, stored := refresh(t, s, ask, `{"access_token": "B", "refresh_token": "third", "expires_in": 9999}`); !strings.Contains(sent, "second") || !strings.Contains(stored, "third") {
		t.Errorf("sent %s, and stored %s", sent, stored)
	}
	if sent, _ := refresh(t, s, ask, ""); sent != "" {
		t.Errorf("a good token was refreshed again, with %s", sent)
	}
}

func FuzzRenew(f *testing.F) {
	f.Add(`grant_type=refresh_token&refresh_token=mine&refresh_token=theirs&code=theirs`)
	f.Add(`{"grant_type": "refresh_token", "refresh_token": "theirs", "Refresh_Token": "mine"}`)
	f.Fuzz(func(t *testing.T, body string) {
		sent, stored := refresh(t, signedIn(t, `{"refresh_token":"mine"}`), body, `{"access_token": "A", "refresh_token": "new"}`)
		if g, _ := readGrant([]byte(sent)); stored != `{"refresh_token":"mine"}` && (g.fields["refresh_token"] != "mine" || strings.Contains(sent, "&code=")) {
			t.Errorf("%s was sent as %s, and changed the login", body, sent)
		}
	})
}
