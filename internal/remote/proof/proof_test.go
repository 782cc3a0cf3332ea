package proof

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/tree"
)

const format1 = `{"version":1,"release":"v0.1.0","wall":"gvisor","homes":["/home/admin"],"checks":[{"name":"homes","detail":"open","failed":true},{"name":"sudo","detail":"refused"}]}`

func TestAReportAfterALoginsNoise(t *testing.T) {
	r, err := Parse("Welcome!\n" + format1 + "\n")
	if err != nil || r.Holds() || !r.Usable() {
		t.Fatal(r, err)
	}
	if r.Checks[1].Failed = true; r.Usable() {
		t.Error("an account with sudo is usable")
	}
	for _, text := range []string{"", "{}", strings.Replace(format1, "gvisor", "process", 1), strings.Replace(format1, `"version":1`, `"version":2`, 1)} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func FuzzReport(f *testing.F) {
	f.Add(format1)
	f.Add(`{"release":"\u001b[2J","checks":[{"name":"a\nb","detail":"\u001b]0;x\u0007\nok    sudo\r"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Parse(text)
		var shown strings.Builder
		if r.Print(&shown); err != nil {
			shown.WriteString(err.Error())
		}
		if strings.ContainsFunc(shown.String()+r.Release, func(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\t' }) {
			t.Errorf("%q", shown.String())
		}
		if marks := strings.Count("\n"+shown.String(), "\nok") + strings.Count("\n"+shown.String(), "\nFAIL"); marks != len(r.Checks) {
			t.Errorf("%q", shown.String())
		}
	})
}

func TestWhichFoldersAreHomes(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{"etc", "root", "home/agent", "home/left", "srv/ann", "var/www"} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	const passwd = "root:x:0:0::/root:/bin/sh\nwww:x:33:33::/var/www:\nann:x:1000:1000::/srv/ann:\nbob:x:1001:1001::/:\ncy:x:1002:1002::/gone:\n"
	if err := os.WriteFile(filepath.Join(root, "etc/passwd"), []byte(passwd), 0o644); err != nil {
		t.Fatal(err)
	}
	if got := openHomes(root, root+"/home/agent"); !slices.Equal(got, []string{root + "/home/left", root + "/root", root + "/srv/ann"}) {
		t.Error(got)
	}
}

func TestAHomeBehindALinkCountsIfItIsThatUsers(t *testing.T) {
	root, uid := t.TempDir(), os.Getuid()
	tree.Write(t, root, map[string]string{"home/ann": "-> ../data/ann", "home/bob": "-> ../etc", "data/ann/": "", "etc/": ""})
	want := []string{root + "/home/ann"}
	if uid != 0 && (uid < 1000 || uid >= 60000) { // no person's, as on a Mac
		want = nil
	}
	tree.Write(t, root, map[string]string{"etc/passwd": fmt.Sprintf("ann:x:%d:0::/home/ann:\nbob:x:%d:0::/home/bob:\n", uid, uid+1001)})
	if got := openHomes(root, ""); !slices.Equal(got, want) {
		t.Error(got)
	}
}

func TestTheWallIsKVMsOnlyIfAGuestRan(t *testing.T) {
	var r Report
	if _, err := r.findWall(t.Context(), dirs.Dirs{}, "", nil); err != nil || r.Wall != settings.VM {
		t.Error(r, err)
	}
	r = Report{}
	if _, err := r.findWall(t.Context(), dirs.Dirs{}, settings.VM, errors.New("a guest hangs")); err == nil || r.Wall != "" {
		t.Errorf("a recorded wall was weakened: %v, %v", r, err)
	}
}

func TestChooseLeavesSettingsThatSomeoneWrote(t *testing.T) {
	d := dirs.Dirs{Config: t.TempDir()}
	chosen := func(wall settings.Wall) settings.Wall {
		err := Report{Wall: wall}.Choose(d)
		s, loadErr := settings.LoadUser(d)
		if err := errors.Join(err, loadErr); err != nil {
			t.Fatal(err)
		}
		return s.Isolation
	}
	if chosen(settings.GVisor) != settings.GVisor || chosen(settings.VM) != settings.VM {
		t.Error("the wall was not recorded")
	}
	if err := os.WriteFile(filepath.Join(d.Config, "config.toml"), []byte("cpus = 1\n"), 0o600); err != nil || chosen(settings.GVisor) != settings.VM {
		t.Error("the user's file was replaced", err)
	}
}
