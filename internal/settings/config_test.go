package settings

import (
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/jetable/jetable/internal/host/dirs"
)

// A world is a user with one project.
type world struct {
	t       *testing.T
	dirs    dirs.Dirs
	project string
}

func newWorld(t *testing.T, user, project string) world {
	w := world{t, dirs.Dirs{Config: t.TempDir(), State: t.TempDir()}, t.TempDir()}
	if user != "" {
		w.write(filepath.Join(w.dirs.Config, UserFile), user)
	}
	if project != "" {
		w.write(w.file(), project)
	}
	return w
}

func (w world) file() string { return filepath.Join(w.project, ProjectFile) }

func (w world) write(path, text string) {
	w.t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		w.t.Fatal(err)
	}
}

func (w world) load(args ...string) (Settings, error) {
	set := pflag.NewFlagSet("test", pflag.ContinueOnError)
	flags := BindJob(set)
	if err := set.Parse(args); err != nil {
		return Settings{}, err
	}
	return Load(w.dirs, w.project, flags)
}

func (w world) mustLoad(args ...string) Settings {
	w.t.Helper()
	s, err := w.load(args...)
	if err != nil {
		w.t.Fatal(err)
	}
	s.User, s.Project, s.agentNamed = nil, "", false
	return s
}

func TestFlagsAndKeysSayTheSame(t *testing.T) {
	want := Settings{
		Name: "web", Isolation: VM, Keep: true, Detach: true, Image: "golang:1.26", CPUs: 3, Memory: 1536 * MiB, Disk: 10 * GiB, Timeout: 90 * time.Minute,
		Shares: []Share{{"/srv/data", true}}, ReadOnly: true, Review: true, Hide: []string{"*.{pem,key}"}, Show: []string{".env"}, Hold: []string{"Makefile"}, GuestOnly: []string{"node_modules"},
		Allow: []string{"a.test", "@github", "GET,POST b.test/x"}, Deny: []string{"c.test"}, OpenNetwork: true, Inspect: true,
		AddHosts: []AddHost{{"db.test", netip.MustParseAddr("::1")}}, HostPorts: []uint16{5432}, Publish: []Publish{{8080, 80}, {3000, 3000}}, Networks: []string{"lab"},
		Secrets: []Secret{{"TOKEN", "a.test"}}, Env: []string{"A=1,2", "B"}, SSHAgent: true, SSHKeys: []string{"work"},
		Agent: "codex", Model: "m/1", PermissionMode: "plan", MaxTokens: 1500000, Budget: 2.5, Stay: true, Fresh: true, Check: "make test", Tries: 2, Silence: time.Minute,
	}
	flags := append(strings.Fields(`--name Web --keep -d --image golang:1.26 --cpus 3 --memory 1.5G --disk 10GiB --timeout 1h30m --isolation vm
		--share /srv/data:ro --read-only --review --hide *.{pem,key} --show .env --hold Makefile --guest-only node_modules --allow a.test,@github --deny c.test
		--open-network --inspect --add-host db.test:::1 --host-port 5432 -p 8080:80 -p 3000 --network lab --secret TOKEN@a.test -e A=0 -e A=1,2 -e B
		--ssh-key work --agent codex --model m/1 --permission-mode plan --max-tokens 1.5M --budget $2.50 --stay --fresh --tries 2 --silence 60s`),
		"--allow", "GET,POST b.test/x", "--check", "make test")
	file := `version = 1
name = "web"
keep = true
detach = true
image = "golang:1.26"
cpus = 3
memory = "1536M"
disk = "10 GB"
timeout = "90 min"
share = "/srv/data:ro"
Read_Only = true
review = true
hide = ["*.{pem,key}"]
show = [".env"]
hold = ["Makefile"]
guest-only = ["node_modules"]
allow = ["a.test", "@github", "GET,POST b.test/x"]
deny = "c.test"
open-network = true
inspect = true
add-host = ["db.test=[::1]"]
host-port = 5432
ports = ["8080:80", 3000]
network = "lab"
secret = ["TOKEN@a.test"]
env = ["A=1,2", "B"]
ssh-key = "work"
agent = "codex"
model = "m/1"
permission-mode = "plan"
max-tokens = 1_500_000
budget = 2.5
stay = true
fresh = true
check = "make test"
tries = 2
silence = "1m"
`
	for name, got := range map[string]Settings{
		"flags":         newWorld(t, "", "").mustLoad(flags...),
		"file":          newWorld(t, file, "").mustLoad(),
		"BOM with CRLF": newWorld(t, "\ufeff"+strings.ReplaceAll(file, "\n", "\r\n"), "").mustLoad(),
	} {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestLaterSourcesWinAndListsGather(t *testing.T) {
	w := newWorld(t, "memory = '8G'\ncpus = 4\ndeny = ['a.test']\nenv = {A = 'user', B = 'user'}", "memory = '2G'\ncpus = 2\ndeny = ['b.test']\n[env]\nA = 'project'")
	t.Setenv("FROM_HOST", "here")
	s := w.mustLoad("--cpus=3", "--deny=a.test,c.test", "-e", "FROM_HOST", "-e", "NOT_SET_ANYWHERE")
	if s.Memory != 2*GiB || s.CPUs != 3 || !slices.Equal(s.Deny, []string{"a.test", "b.test", "c.test"}) ||
		!slices.Equal(s.Environment(), []string{"B=user", "A=project", "FROM_HOST=here"}) {
		t.Errorf("got %+v", s)
	}
}

func TestOfflineDropsWhatEarlierSourcesOpened(t *testing.T) {
	w := newWorld(t, "allow = ['a.test']\nopen-network = true\nhost-port = 80", "offline = true")
	if s := w.mustLoad(); !s.Offline || s.OpenNetwork || s.Allow != nil || s.HostPorts != nil {
		t.Errorf("got %+v", s)
	}
	if s := w.mustLoad("--allow=b.test", "--offline"); !s.Offline || !slices.Equal(s.Allow, []string{"b.test"}) {
		t.Errorf("got %+v", s)
	}
	if s := w.mustLoad("--open-network"); s.Offline || !s.OpenNetwork {
		t.Errorf("got %+v", s)
	}
	if _, err := w.load("--open-network", "--offline"); err == nil {
		t.Error("a contradiction was accepted")
	}
}

func TestAModelStaysWithItsAgent(t *testing.T) {
	w := newWorld(t, "model = 'large'\nagent = 'codex'", "")
	for args, want := range map[string]string{"--agent=codex": "large", "--agent=gemini": "", "--model=small --agent=gemini": "small"} {
		if got := w.mustLoad(strings.Fields(args)...).Model; got != want {
			t.Errorf("%s: got %q", args, got)
		}
	}
}

func TestMistakesNameTheLineAndTheCure(t *testing.T) {
	for text, want := range map[string]string{
		"\n\nalow = ['a.test']":         `jetable.toml:3: unknown key "alow"; did you mean "allow"?`,
		"memroy = '1G'":                 `did you mean "memory"?`,
		"secrets = []":                  `did you mean "secret"?`,
		"zzzzzz = 1":                    "choose from name, keep",
		"# x\nmemory = 4":               `:2: bad memory "4": write a size with its unit`,
		"memory = '1M'":                 "the least is 256M",
		"timeout = 30":                  "write a time with its unit",
		"budget = nan":                  "US dollars",
		"budget = '1,5'":                "US dollars",
		"max-tokens = '1.000'":          "number of tokens",
		"cpus = [1, 2]":                 "one value, not a list",
		"review = 'maybe'":              "true or false",
		"deny = ['a b']":                "bad deny",
		"\nhide = ['caf\xe9']":          "line 2 is not UTF-8",
		"hide = ['!a']":                 "does not negate",
		"hold = ['../a']":               "leaves the shared folder",
		"hide = ['[a']":                 "closed",
		"name = '../x'":                 "a name has",
		"packages = ['--force']":        "one word",
		"publish = '0.0.0.0:80:80'":     "loopback only",
		"isolation = 'proces'":          "process",
		"secret = 'A=hunter2'":          ":1: bad secret: write VAR@HOST",
		"review = true\nreview = false": "already defined",
		"\nmemory = 4G":                 `:2: `,
		"name = “web”":                  "typographic quotes",
		"[network]\nallow = []":         ":1: there is no table [network]",
		"[env]\nA = '1'\nreview = true": ":3: review stands under [env]",
		"version = 2":                   "upgrade jetable",
		"notify = 'x'":                  "only for your own config.toml",
		"[agents.x]\ncommand = ['x']":   "only for your own config.toml",
		strings.Repeat("# long\n", 1e4): "limit of 64 KiB",
	} {
		if _, err := newWorld(t, "", text).load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestTheProjectsFileIsFoundInAnyCase(t *testing.T) {
	w := newWorld(t, "", "")
	w.write(filepath.Join(w.project, "Jetable.TOML"), "review = true")
	if !w.mustLoad().Review {
		t.Error("the file was passed over")
	}
}

// FuzzProjectFile checks that no file gets more than the defaults without being listed as widening.
func FuzzProjectFile(f *testing.F) {
	for _, k := range keys() {
		for _, value := range []string{"true", "'a.test'", "80", "'99G'", "['A']", "'A@a.test'", "'a.test:192.0.2.1'"} {
			f.Add(k.name + " = " + value)
		}
	}
	f.Add("env = {A = 1}\n[agents.x]\ny = [[1]]")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parseFile("/project/jetable.toml", []byte(text))
		if err != nil {
			return
		}
		s, d := Defaults(), Defaults()
		if asks, err := s.apply(file); err != nil || len(asks) > 0 {
			return
		}
		lists := len(s.Shares) + len(s.Show) + len(s.Allow) + len(s.AddHosts) + len(s.HostPorts) + len(s.Publish) + len(s.Networks) + len(s.Secrets) + len(s.Setup)
		if lists > 0 || s.Keep || s.Detach || s.Stay || s.OpenNetwork || s.SSHAgent || s.Image+s.Notify != "" || s.Agent != d.Agent ||
			s.CPUs > d.CPUs || s.Memory > d.Memory || s.Disk > d.Disk || slices.ContainsFunc(s.Env, isVariable) {
			t.Fatalf("%q widened unseen: %+v", text, s)
		}
	})
}
