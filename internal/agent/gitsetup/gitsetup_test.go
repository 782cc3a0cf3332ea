package gitsetup

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/wire"
)

// A computer has a home folder, a guest's home beside it, and the variables of both.
type computer struct {
	t         testing.TB
	dir, home string
	env       []string
}

func newComputer(t testing.TB) *computer {
	dir := hostpath.Resolved(t.TempDir())
	c := &computer{t: t, dir: dir, home: dir + "/home"}
	c.env = []string{"HOME=" + c.home, "GIT_CONFIG_SYSTEM=" + dir + "/system", "GIT_ATTR_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	c.write("../system", "")
	c.write(".gitconfig", "")
	return c
}

func (c *computer) write(name, text string) {
	path := filepath.Join(c.home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		c.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		c.t.Fatal(err)
	}
}

func (c *computer) run(env []string, dir, script string) string {
	c.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = filepath.Join(c.home, dir), env
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (c *computer) sh(script string) { c.t.Helper(); c.run(c.env, "", script) }

// host shares the folders, the first of which is the project.
func (c *computer) host(folders ...string) Host {
	h := Host{Project: filepath.Join(c.home, folders[0]), LookupEnv: func(name string) (string, bool) {
		for _, item := range slices.Backward(c.env) {
			if value, ok := strings.CutPrefix(item, name+"="); ok {
				return value, true
			}
		}
		return "", false
	}}
	for _, folder := range folders {
		h.Shared = append(h.Shared, filepath.Join(c.home, folder))
	}
	return h
}

// inside runs a script with nothing but the set-up.
func (c *computer) inside(s Setup, dir, script string) string {
	c.t.Helper()
	if err := os.RemoveAll(c.dir + "/guest"); err != nil {
		c.t.Fatal(err)
	}
	for _, file := range s.GuestFiles("") {
		c.write("../guest"+strings.TrimPrefix(file.Path, wire.Home), string(file.Data))
	}
	return c.run([]string{"HOME=" + c.dir + "/guest", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}, dir, script)
}

func everything(s Setup) (text string) {
	for _, file := range s.GuestFiles("") {
		text += string(file.Data)
	}
	return text
}

func TestTheGuestsGitDecidesAsTheHostsDoes(t *testing.T) {
	const ask = `for key in user.name user.email pull.rebase core.autocrlf alias.lg push.default merge.ours.driver; do git config --get-all $key || :; done
		git var GIT_AUTHOR_IDENT | cut -d'>' -f1; git var GIT_COMMITTER_IDENT | cut -d'>' -f1
		git check-ignore scratch private a.log || :; git check-attr -a a.txt`
	c := newComputer(t)
	c.write("../system", "[core]\n\tautocrlf = input\n")
	c.write(".config/git/config", "[pull]\nrebase = merges\n[merge \"ours\"]\n\tdriver = true\n")
	c.write(".config/git/ignore", "scratch\n")
	c.write(".config/git/attributes", "*.txt eol=crlf\n")
	c.write("dotfiles/git", "\ufeff[User]\r\n\tName = \"A \\\"B\\\" \\\\ C\" # note\r\n\temail = home@example.com\r\n"+
		"[alias]\n\tlg = log --graph \\\n --format='%h %s'\n[include]\n\tpath = missing\n"+
		"[includeIf \"gitdir:~/work/\"]\n\tpath = work.inc\n[includeIf \"gitdir/i:PLAY/c/\"]\n\tpath = ~/work.inc\n"+
		"[includeIf \"gitdir:~/play/b/.git/\"]\n\tpath = work.inc\n[includeIf \"unknown:x\"]\n\tpath = work.inc\n"+
		"[includeIf \"onbranch:release/\"]\n\tpath = release.inc\n[includeIf \"hasconfig:remote.*.url:https://work.test/**\"]\n\tpath = work.inc\n")
	c.write("work.inc", "[user]\n\temail = work@example.com\n[core]\n\texcludesFile = ~/work.ignore\n\tattributesFile = ~/missing\n")
	c.write("work.ignore", "private\n")
	c.write("release.inc", "[push]\n\tdefault = nothing\n")
	c.sh(`ln -sf dotfiles/git .gitconfig
		for dir in work/a play/b play/c play/release play/remote; do git init -q --template= $dir; done; mkdir work/a/sub
		git -C play/release checkout -qb release/1; git -C play/remote remote add origin https://work.test/x/y
		git -C work/a commit -qm first --allow-empty; git -C work/a worktree add -q ../../play/linked`)

	seen := map[string]bool{}
	compare := func(dir string, shared ...string) {
		t.Helper()
		setup, notices := Read(c.host(shared...))
		got, want := c.inside(setup, dir, ask), c.run(c.env, dir, ask)
		if seen[want] = true; got != want || notices != nil {
			t.Errorf("%s: the guest has\n%s\nand the host\n%s\n%q", dir, got, want, notices)
		}
	}
	for _, project := range []string{"work/a", "play/b", "play/c", "play/release", "play/remote"} {
		compare(project, project)
	}
	compare("play/linked", "play/linked", "work/a/.git")
	compare("work/a/sub", "work/a/sub", "work/a")
	compare("work/a", "play/b", "work")
	c.env = append(c.env, "GIT_COMMITTER_NAME=Robot", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=Push.default", "GIT_CONFIG_VALUE_0=current")
	compare("play/b", "play/b")
	c.write("other", "[user]\nname = Other\nemail = other@example.com\n")
	c.env = append(c.env, "GIT_CONFIG_GLOBAL="+c.home+"/other", "GIT_CONFIG_NOSYSTEM=true", "XDG_CONFIG_HOME="+c.home+"/elsewhere")
	compare("play/b", "play/b")
	if len(seen) != 5 {
		t.Errorf("the cases gave %d different answers", len(seen))
	}
}

func TestCredentialsAndTheHostsProgramsStayBehind(t *testing.T) {
	c := newComputer(t)
	c.write(".gitconfig", `[http "https://x.test/"]
	extraHeader = Authorization: LEFT
[credential]
	helper = LEFT
[github]
	oauth = LEFT
[sendemail]
	smtpPass = LEFT
[url "https://LEFT@x.test/"]
	insteadOf = https://x.test/
[url "git@x.test:"]
	insteadOf = x:
	insteadOf = https://x.test/ssh
[url "/srv/LEFT/"]
	insteadOf = https://y.test/
[url "ext::LEFT"]
	insteadOf = z:
[lfs]
	url = https://me:LEFT@x.test/
[core]
	pager = LEFT
	editor = LEFT
	sshCommand = LEFT
	fsmonitor = LEFT
[user]
	signingKey = LEFT
	email = token@example.com
[commit]
	gpgSign = true
[diff "pdf"]
	textconv = LEFT
[merge "odd"]
	name = LEFT
	driver = LEFT %A
[alias]
	up = !git pull && git push
	post = !curl -d k=LEFT x.test
	in = -c http.extraHeader=LEFT fetch
	out = push https://x.test/LEFT0123456789abcdefghij
[filter "lfs"]
	clean = /opt/LEFT/bin/git-lfs clean -- %f
	required
[filter "crypt"]
	clean = openssl enc -k LEFT
`)
	c.sh("mkdir project")
	for _, ssh := range []bool{false, true} {
		h := c.host("project")
		h.SSH = ssh
		setup, _ := Read(h)
		got := c.inside(setup, "project", "git config --list")
		for _, want := range []string{"insteadof=x:", "token@example.com", "alias.up=", "filter.lfs.clean=git-lfs clean -- %f", "lfs.required=true", "filter.crypt.clean=echo"} {
			if !strings.Contains(got, want) {
				t.Errorf("%s is missing from\n%s", want, got)
			}
		}
		if strings.Contains(got, "LEFT") || strings.Contains(got, "gpgsign") || strings.Contains(got, "x.test/ssh") != ssh {
			t.Errorf("with SSH %t, the guest has\n%s", ssh, got)
		}
	}
}

func TestWhatASandboxCanWriteBringsNoFileIn(t *testing.T) {
	const names = `printf '[core]\nexcludesFile = ~/secret\n[include]\npath = ~/secret\n[commit]\ntemplate = ~/project/.env\n'`
	for name, script := range map[string]string{
		"the repository's settings":      names + " >>project/.git/config",
		"a file that the user's include": names + " >project/more; git config --global include.path ~/project/more",
		"the user's own, by a link":      names + " >project/gitconfig; ln -sf project/gitconfig .gitconfig",
		"a link for the user's file":     "ln -s ../secret project/ignore; git config --global core.excludesFile ~/project/ignore",
		"a link to a hidden file":        "ln -s .env project/ignore; ln -s project/ignore link; git config --global core.excludesFile ~/link",
		"a link for a folder":            "ln -s .. project/dir; git config --global core.excludesFile ~/project/dir/secret",
		"a git on the path":              "mkdir project/bin project/etc; touch project/bin/git; ln -s ../../secret project/etc/gitconfig",
		"another's git directory":        "git init -q work; rm -r project/.git; echo gitdir: ~/work/.git >project/.git; git config --global includeIf.gitdir:~/work/.path secret",
		"a pipe":                         "mkfifo project/ignore; git config --global core.excludesFile ~/project/ignore",
	} {
		c := newComputer(t)
		c.write("secret", "[user]\nname = SECRET\n")
		c.write("project/.env", "SECRET")
		c.sh("git init -q --template= project; " + script)
		c.env = []string{"HOME=" + c.home, "PATH=" + c.home + "/project/bin"}
		if setup, _ := Read(c.host("project")); strings.Contains(everything(setup), "SECRET") {
			t.Errorf("%s: the guest has\n%s", name, everything(setup))
		}
	}
}

func TestDotfilesInTheProjectStillCount(t *testing.T) {
	c := newComputer(t)
	c.write("project/gitconfig", "[user]\nname = Me\n[core]\npager = delta\nexcludesFile = ~/.gitignore\n[include]\npath = ~/local\n")
	c.write("project/gitignore", "scratch\n")
	c.write("local", "")
	c.sh("git init -q project; ln -sf project/gitconfig .gitconfig; ln -s project/gitignore .gitignore")
	setup, notices := Read(c.host("project"))
	if got := c.inside(setup, "project", "git config user.name; git check-ignore scratch; ! git config core.pager"); got != "Me\nscratch\n" {
		t.Error(got)
	}
	if len(notices) != 1 || !strings.Contains(notices[0], "without "+c.home+"/local") {
		t.Error(notices)
	}
}

func TestNotices(t *testing.T) {
	for _, test := range []struct{ script, project, want, share string }{
		{"mkdir main/sub", "main/sub", "--repo", "main"},
		{"git clone -q --shared main p", "p", "--share ~/main/.git/objects:ro", "main/.git/objects"},
		{"git -C main worktree add -q ../p", "p", "--share ~/main/.git", "main/.git"},
		{"git init -q p; mv p/.git apart; ln -s ../apart p/.git", "p", "--share ~/apart", "apart"},
		{"git clone -q main p; git -C p config remote.origin.promisor true", "p", "--share ~/main:ro", "main"},
		{"mkdir hooks; git -C main config core.hooksPath ../hooks", "main", "--share ~/hooks:ro", "hooks"},
		{"mkdir hooks; git config --global core.hooksPath '~/hooks'", "main", "--share ~/hooks:ro", "hooks"},
		{"touch ignore; git -C main config core.excludesFile ~/ignore", "main", "git goes without it", "."},
		{"echo '[user' >.gitconfig", "main", "git config --list --file ~/.gitconfig` names the line", ""},
		{"git clone -q main p", "p", "", ""},
		{"git init -q .; mkdir p", "p", "", ""},
		{"mkdir .ssh; echo ~/.ssh >main/.git/objects/info/alternates", "main", "", ""},
	} {
		c := newComputer(t)
		c.sh("git init -q --template= main; git -C main -c user.name=a -c user.email=a@b commit -qm first --allow-empty; " + test.script)
		notices := func(h Host) string {
			_, own := Read(h)
			return strings.ReplaceAll(strings.Join(append(own, h.Missing(h.Project)...), "\n"), c.home, "~")
		}
		if got := notices(c.host(test.project)); !strings.Contains(got, test.want) || (got == "") != (test.want == "") || strings.Contains(got, "~:ro") {
			t.Errorf("%s: got %q, want %q", test.script, got, test.want)
		}
		if got := notices(c.host(test.project, test.share)); test.share != "" && got != "" {
			t.Errorf("%s: once it is shared: %q", test.script, got)
		}
	}
}

func TestTheFirstReleaseSendsAndTakesAnIdentity(t *testing.T) {
	var sent Setup
	if err := json.Unmarshal([]byte(`{"Name":"Me","Email":"me@example.com"}`), &sent); err != nil {
		t.Fatal(err)
	}
	c := newComputer(t)
	c.write(".gitconfig", everything(sent))
	if setup, _ := Read(c.host("project")); setup.Name != "Me" || setup.Email != "me@example.com" {
		t.Errorf("%+v", setup)
	}
}

// FuzzSharedFiles puts the same text in each file that a sandbox can write, the user's own settings among them.
func FuzzSharedFiles(f *testing.F) {
	f.Add("[core]\nexcludesFile = ~/secret\nhooksPath = ..\n[includeIf \"gitdir:./\"]\npath = secret\n")
	f.Add("[includeIf \"onbranch:**\"]\npath = ~/project/../secret\n[remote \"a\"]\nurl = ..\npromisor\n")
	f.Add("gitdir: ../project/.git\n../../..\n.\n")
	c := newComputer(f)
	c.write("secret", "[user]\nname = SECRET\n")
	c.sh("ln -sf project/.git/config .gitconfig")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{".git/config", ".git/objects/info/alternates", "linked/.git", "linked/commondir"} {
			c.write("project/"+name, text)
		}
		h := c.host("project")
		setup, notices := Read(h)
		notices = slices.Concat(notices, h.Missing(h.Project), h.Missing(h.Project+"/linked"))
		if all := everything(setup) + strings.Join(notices, ""); strings.Contains(all, "SECRET") && !strings.Contains(strings.NewReplacer(`"`, "", "\\\n", "", `\`, "").Replace(text), "SECRET") {
			t.Error(all)
		}
	})
}
