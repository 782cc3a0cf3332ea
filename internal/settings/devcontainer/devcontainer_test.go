package devcontainer

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// read makes a project of the file and of more, which are names and their contents.
func read(t testing.TB, text string, more ...string) (*Config, error) {
	t.Helper()
	project := filepath.Join(t.TempDir(), "app")
	if err := errors.Join(
		os.Mkdir(project, 0o755), os.WriteFile(project+"/.devcontainer.json", []byte(text), 0o644),
		os.WriteFile(project+"/../outside", []byte("FROM outside"), 0o644), os.Symlink("../outside", project+"/link"),
		os.WriteFile(project+"/Dockerfile", []byte("FROM inside"), 0o644), syscall.Mkfifo(project+"/pipe", 0o644),
	); err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(more, 2) {
		path := filepath.Join(project, pair[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(pair[1]), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return Read(project, project+"/.devcontainer.json")
}

const example = "\ufeff/* a comment */ {\r\n" + `
	"name": "x", "image": "ubuntu", "customizations": {}, "runArgs": ["--privileged"], "mounts": [],
	"forwardPorts": [3000, "localhost:4000", "db:5432"], "appPort": "8000:80",
	"containerEnv": {"A": "${localEnv:SET} ${localEnv:UNSET:fallback}", "B": "${localWorkspaceFolderBasename}"},
	"remoteEnv": {"C": "${containerEnv:B}:${containerEnv:BASE}"},
	"onCreateCommand": ["echo", "a b"],
	"postCreateCommand": {"one": "echo ${HOME}", "two": ["true"]},
} // the end`

func TestAFileIsRead(t *testing.T) {
	c, err := read(t, example)
	if err != nil {
		t.Fatal(err)
	}
	host := func(name string) string { return map[string]string{"SET": "host"}[name] }
	got := fmt.Sprintf("%s %q %q %q\n%q\n%q", c.Image, c.Ports, c.Once(), c.Unsupported, c.Environment([]string{"BASE=base"}, host), c.Environment(nil, nil))
	want := `ubuntu:latest ["3000" "4000" "8000:80"] ["echo 'a b'" "echo ${HOME}" "true"] ["forwardPorts db:5432" "runArgs"]
["BASE=base" "A=host fallback" "B=app" "C=app:base"]
["A= fallback" "B=app" "C=app:"]`
	if got != want {
		t.Error(got)
	}
}

func TestOneOfSeveralIsChosen(t *testing.T) {
	c, _ := read(t, "{}", ".devcontainer/a/devcontainer.json", "{}", ".devcontainer/b/devcontainer.json", "{}")
	find := func(name, want string) {
		t.Helper()
		if path, err := Find(c.Project, name); !strings.Contains(fmt.Sprint(path, err), want) {
			t.Errorf("%q: got %s, %v", name, path, err)
		}
	}
	find("", "app/.devcontainer.json")
	find("b", "b/devcontainer.json")
	find("../..", "choose from a, b")
	_ = os.Remove(c.Project + "/.devcontainer.json")
	find("", "--devcontainer: a, b")
	_ = os.RemoveAll(c.Project + "/.devcontainer/a")
	find("", "b/devcontainer.json")
}

func TestALabelGetsNothingOfTheHosts(t *testing.T) {
	c, _ := read(t, `{"remoteEnv": {"B": "${containerEnv:A}"}, "onCreateCommand": "second", "postCreateCommand": "fourth"}`)
	c = c.With(`[{"remoteUser": "root", "onCreateCommand": "first"}, {"remoteUser": "node", "postCreateCommand": "third",
		"forwardPorts": [22], "remoteEnv": {"A": "${localEnv:KEY:none}"}}]`, nil)
	got := fmt.Sprint(c.User(), c.Ports, c.Once(), c.Environment(nil, func(string) string { return "secret" }))
	if got != "node[] [first second third fourth] [A=none B=none]" {
		t.Error(got)
	}
}

func TestMountsShareNothingOfTheHost(t *testing.T) {
	c, err := read(t, `{"workspaceFolder": "/w", "mounts": ["source=m,target=/w/node_modules,type=volume",
		{"type": "bind", "source": "${localEnv:HOME}/.kube", "target": "/kube"}]}`)
	if got := fmt.Sprint(c.GuestOnly(), c.Unsupported); err != nil || got != "[/node_modules] [the host's ~/.kube (the sandbox's own is at /kube)]" {
		t.Error(got, err)
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"image\" 1}":                                          "line 2",
		`{"features": {"../..": {}}}`:                              "not in the project",
		`{"features": {"http://a.test/f.tgz": {}}}`:                "https",
		`{"mounts": ["source=a"]}`:                                 "no absolute target",
		`{"dockerComposeFile": "link"}`:                            "cannot read",
		`{"dockerComposeFile": []}`:                                "neither a path",
		`[]`:                                                       "not a JSON object",
		`{"image": 1}`:                                             "image has the wrong kind",
		`{"image": "/home/me/private.tar"}`:                        "not a registry's",
		`{"postCreateCommand": 1}`:                                 "postCreateCommand is neither",
		`{"build": {"dockerfile": "../outside"}}`:                  "cannot read",
		`{"build": {"dockerfile": "link"}}`:                        "cannot read",
		`{"build": {"dockerfile": "pipe"}}`:                        "pipe",
		`{"build": {"dockerfile": "Dockerfile", "context": ".."}}`: "outside the project",
		`{"build": {"dockerfile": "Dockerfile", "target": "x"}}`:   "no stage named x",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(example)
	f.Add(`{"build": {"dockerfile": "Dockerfile", "args": {"A": "b"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := read(t, text); err == nil && (bytes.Contains(c.Content, []byte("FROM outside")) && !strings.Contains(text, "FROM outside") || len(c.Environment(nil, nil)) < len(c.Env) || c.StartScript(true) == "") {
			t.Error(c)
		}
	})
}
