//go:build linux

package agents

import (
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

func TestAnAgentCannotWidenItsNextRun(t *testing.T) {
	b := box.New(t)
	site := newInternet(t).Site("no.test", internet.Text("reached"))
	b.Write("../private/file", "private")
	b.Write("jetable.toml", "hide = ['*.pem']\n")
	b.Must("run", "--", "sh", "-c", `printf 'allow = ["no.test"]\nshare = ["../private"]\n' >>jetable.toml`)
	const reach = "curl -s no.test; cat ../private/file"
	if got := b.Run("run", "--", "sh", "-c", reach); site.Arrivals() > 0 || got.Status != 1 {
		t.Errorf("the held edit took effect: %v", got)
	}

	b.Write("jetable.toml", "hide = ['*.pem']\nallow = ['no.test']\nshare = ['../private']\n")
	refused := b.Run("run", "--yes", "--", "sh", "-c", reach)
	holds(t, "the refusal", refused.Stderr, `allow = "no.test"`, `share = "../private"`, "jetable trust")
	if refused.Status != 125 || site.Arrivals() != 0 {
		t.Errorf("an unattended start went ahead: %v", refused)
	}

	for _, c := range []struct{ answer, want string }{{"\r", "nothing was started"}, {"y\r", "reachedprivate"}} {
		terminal := b.Terminal(b.Command("run", "--", "sh", "-c", reach))
		terminal.Expect(`(?s)no\.test.*Trust this content\? \[y/N\]`)
		terminal.Type(c.answer)
		terminal.Expect(c.want)
	}

	b.Host(`echo 'show = ".env"' >>jetable.toml`)
	holds(t, "the refusal after an edit", b.Run("run", "--", "true").Stderr, "jetable trust")
	holds(t, "the consent", b.Run("trust").Stderr, `show = ".env"`, "Trusted")
	b.Must("run", "--", "true")
	b.Must("trust", "--revoke")
	holds(t, "the refusal after revoking", b.Run("run", "--", "true").Stderr, "jetable trust")
}
