package secret

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"
)

func variables(pairs map[string]string) func(string) string {
	return func(name string) string { return pairs[name] }
}

// newStore has the library's keychain in memory, or a session with none.
func newStore(t *testing.T, keychain bool) *Store {
	keyring.MockInit()
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+t.TempDir()+"/bus")
	if !keychain {
		keyring.MockInitWithError(errors.New("The name org.freedesktop.secrets was not provided by any .service files"))
	}
	return Open(t.TempDir())
}

func TestSetLookUpAndRemove(t *testing.T) {
	for _, want := range []Source{InKeychain, InFile} {
		s := newStore(t, want == InKeychain)
		if got, err := s.Set("KEY", "\ufeffdummy-value\r\n"); got != want || err != nil {
			t.Fatalf("stored in %q, %v", got, err)
		}
		data, _ := os.ReadFile(s.Path())
		if info, _ := os.Stat(s.Path()); info.Mode().Perm() != 0o600 || strings.Contains(string(data), "dummy") != (want == InFile) {
			t.Errorf("the file has mode %v and holds %s", info.Mode(), data)
		}
		if got, err := s.Lookup("KEY", variables(nil)); got != "dummy-value" {
			t.Errorf("got %q, %v", got, err)
		}
		if got, _ := s.Lookup("KEY", variables(map[string]string{"KEY": "exported"})); got != "exported" {
			t.Errorf("a variable did not come first: %q", got)
		}
		if got, _ := s.List(); len(got) != 1 || got[0] != (Entry{Name: "KEY", Source: want}) {
			t.Errorf("listed %+v", got)
		}
		if err := s.Remove("KEY"); err != nil {
			t.Error(err)
		}
		_, inKeychain := s.keychain.get("KEY")
		if _, err := s.Lookup("KEY", variables(nil)); !errors.Is(err, ErrNotFound) || inKeychain == nil || !errors.Is(s.Remove("KEY"), ErrNotFound) {
			t.Errorf("after removal: %v, and in the keychain %v", err, inKeychain)
		}
	}
}

func TestALockedKeychainIsNoReasonToUseTheFile(t *testing.T) {
	s := newStore(t, true)
	keyring.MockInitWithError(errors.New("failed to unlock"))
	_, err := s.Set("KEY", "dummy-value")
	if entries, _ := s.List(); err == nil || len(entries) > 0 {
		t.Errorf("got %v, and stored %v", err, entries)
	}
}

func TestLinkedSecrets(t *testing.T) {
	s := newStore(t, false)
	for entry, want := range map[Entry]string{
		{"KEY", FromCommand, "echo dummy-value"}:  "dummy-value",
		{"KEY", FromCommand, "ls secrets.json"}:   "secrets.json", // it runs in the store's folder
		{"KEY", FromEnv, "OTHER"}:                 "other-value",
		{"KEY", FromEnv, "UNSET"}:                 "export UNSET",
		{"KEY", FromCommand, "echo x; exit 3"}:    "exit status 3",
		{"KEY", FromCommand, `printf "caf\351"`}:  "not UTF-8",
		{"KEY", FromCommand, "true"}:              "empty",
		{"KEY", FromCommand, "echo one; echo 2"}:  "several lines",
		{"KEY", FromCommand, "yes | tr -d '\\n'"}: "longer than",
	} {
		if err := s.Link(entry); err != nil {
			t.Fatal(err)
		}
		got, err := s.Lookup("KEY", variables(map[string]string{"OTHER": "other-value"}))
		if got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%+v: got %.40q, %v; want %q", entry, got, err, want)
		}
	}
}

func TestBadInputLosesAndShowsNothing(t *testing.T) {
	s := newStore(t, false)
	if _, err := s.Set("KEY", "dummy-value"); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{"sk-hunter2": "x", "": "x", "KEY": "hunter2\nX-Injected: 1"} {
		if _, err := s.Set(name, value); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", name, err)
		}
	}
	if got, _ := s.Lookup("KEY", variables(nil)); got != "dummy-value" {
		t.Errorf("the value is now %q", got)
	}
	if err := os.Chmod(s.Path(), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Lookup("KEY", variables(nil)); err == nil || !strings.Contains(err.Error(), "chmod 600") {
		t.Errorf("a file that others can read gives %v", err)
	}
}
