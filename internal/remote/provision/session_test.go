package provision

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/remote"
)

func TestAScriptRunsOnlyIfAllOfItArrives(t *testing.T) {
	whole := frame("a password that sudo left", "echo é; cat\n")
	for input, want := range map[string]string{whole + "the rest": "é\nthe rest", whole[:len(whole)-1]: "", "": ""} {
		command := exec.Command("sh", "-c", reader)
		command.Stdin = strings.NewReader(input)
		if output, err := command.Output(); string(output) != want || (err == nil) != (want != "") {
			t.Errorf("%q: %q, %v", input, output, err)
		}
	}
}

// pretend puts a script in ssh's place. It gets the input as $input, and notes what it is asked in the returned file.
func pretend(t *testing.T, script string) (s *session, log string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "ssh"), []byte("#!/bin/sh\ninput=$(cat); printf '%s\\n' \"$* $input\" >>\"$0.log\"\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return &session{Remote: remote.Remote{Name: "vps", Host: "server.test", Account: "agent"}, sockets: dir}, filepath.Join(dir, "ssh.log")
}

func TestWhatAServerPrintsIsBoundedText(t *testing.T) {
	for script, want := range map[string]string{
		"exec yes":                             "too long an answer",
		`printf '\033[2Jno' >&2; exit 255`:     `cannot reach vps (server.test) over ssh: \x1b[2Jno`,
		`echo 'Please log in as "admin".'`:     "log in as a user with a shell",
		`echo '@root sudo'; echo '@format 99'`: "upgrade this one",
	} {
		s, _ := pretend(t, script)
		if _, err := s.survey(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestAWrongPasswordIsTriedOnce(t *testing.T) {
	s, log := pretend(t, "exit 1")
	err := s.becomeRoot(t.Context(), parseFacts("@root password\n@user admin"), func(string) (string, error) { return "wrong", nil })
	if asked, _ := os.ReadFile(log); err == nil || !strings.Contains(err.Error(), "nothing was changed") || !strings.HasSuffix(string(asked), "-p '' true wrong\n") {
		t.Errorf("%v\n%s", err, asked)
	}
}

func TestHardeningIsUndoneAtOnceIfTheAdminCannotLogIn(t *testing.T) {
	s, log := pretend(t, `case "$*" in '-l agent '*) ;; *'-S none'*) echo 'Permission denied' >&2; exit 255 ;; esac`)
	p := plan{Setup: Setup{User: User{Output: io.Discard}, RollbackAfter: time.Minute}, facts: parseFacts(ubuntu)}
	err := p.harden(t.Context(), s)
	asked, _ := os.ReadFile(log)
	if err == nil || !strings.Contains(err.Error(), "was undone") || !strings.HasSuffix(string(asked), source("rollback", nil)) {
		t.Error(err)
	}
}
