package gitid

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheGuestGetsTheIdentityThatGitWouldUse(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	git := func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("git %v: %v", args, err)
		}
		return string(out)
	}
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(".gitconfig", "\ufeff[User]\r\n\tName = \"A \\\"B\\\" \\\\ C\" # note\r\n\temail = home@example.com\r\n"+
		"[http]\n\textraHeader = token\n[includeIf \"gitdir:~/work/\"]\n\tpath = work.inc\n")
	write("work.inc", "[user]\n\temail = work@example.com\n")

	for _, project := range []string{"work/a", "play/b"} {
		git("init", "-q", project)
		id := Read(filepath.Join(home, project), func(name string) string { return map[string]string{"HOME": home}[name] })
		write("guest", id.Config())
		want := "user.name=" + git("-C", project, "config", "user.name") + "user.email=" + git("-C", project, "config", "user.email")
		if got := git("config", "-f", "guest", "--list"); got != want || strings.Contains(got, "work@") != (project == "work/a") {
			t.Errorf("%s: got %q, want %q", project, got, want)
		}
	}
}
