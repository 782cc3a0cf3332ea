package devcontainer

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

const compose = `
x-shared: &shared {A: "${UNSET:-default} $$HOME", PORT: 5432}
services:
  app:
    build: .
    environment: ["KEY=${localEnv:KEY}", "NAME=$NAME"]
    volumes: ["..:/workspaces:cached"]
    depends_on: {db: {condition: service_healthy}}
  db:
    image: postgres
    environment: {<<: *shared, B: b}
    env_file: [{path: db.env}]
    depends_on: [cache]
    devices: [/dev/kvm]
    volumes: ["/etc:/host", {type: volume, source: data, target: /data}]
  cache: {image: "redis:7", command: serve 'a b'}
  built: {build: .}
  optional: {image: x, profiles: [debug]}
`

const withCompose = `{"dockerComposeFile": ["one.yml", "two.yml"], "service": "app", "workspaceFolder": "/workspaces/app/sub", "forwardPorts": ["db:5432"]}`

// sent returns what a server gets.
func sent(t *testing.T, c *Config) (arrived *Config) {
	t.Helper()
	text, err := json.Marshal(c)
	if err := errors.Join(err, json.Unmarshal(text, &arrived)); err != nil {
		t.Fatal(err)
	}
	if arrived.StartScript(true) != c.StartScript(true) {
		t.Error("a server would start it in another way")
	}
	return arrived
}

func TestCompose(t *testing.T) {
	c, err := read(t, withCompose, "one.yml", compose, "two.yml", "services: {cache: {image: 'redis:8'}}", ".env", "NAME='me' # a comment\n", "db.env", "# x\nexport C=secret\r\n")
	if err != nil {
		t.Fatal(err)
	}
	asks := fmt.Sprint(c.Asks())
	c = sent(t, c)
	got := fmt.Sprintln(c.Image, c.Ports, strings.TrimPrefix(c.workdir(), c.Project), c.Environment(nil, func(string) string { return "the host's" }), c.Unsupported)
	for _, s := range c.Services {
		got += fmt.Sprintf("%s %s %q %q\n", s.Name, s.Image, s.Command, s.Env)
	}
	if want := `inside:latest [5432] /sub [KEY=${localEnv:KEY} NAME=me] [db.devices the host's /etc for db the service built, which has to be built]
cache redis:8 ["serve" "a b"] []
db postgres:latest [] ["C=secret" "A=default $HOME" "B=b" "PORT=5432"]
`; got != want {
		t.Error(got)
	}
	if !strings.Contains(asks, "/db.env") || !strings.Contains(asks, "/.env") || !strings.Contains(asks, "redis:8") || strings.Contains(asks, "secret") {
		t.Error(asks)
	}
}

func TestBadComposeFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"services: {web: {}}":                        "one of compose's: web",
		"services: [":                                "one.yml",
		"services: {app: {env_file: ../outside}}":    "cannot read",
		"services: {app: {build: ..}}":               "outside the project",
		"services: {app: {}, ../x: {image: a}}":      "cannot name a service",
		"services: {app: {}, db: {image: ./db.tar}}": "not a registry's",
	} {
		if _, err := read(t, withCompose, "one.yml", text, "two.yml", ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzCompose(f *testing.F) {
	f.Add(compose)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := read(t, withCompose, "one.yml", text, "two.yml", "")
		for i := 0; err == nil && i < len(c.Services); i++ {
			if strings.Contains(c.Services[i].Name, "/") || strings.HasPrefix(c.Services[i].Image, "/") {
				t.Error(c.Services[i])
			}
		}
	})
}

func TestComposeAloneNeedsTrustAndIsBounded(t *testing.T) {
	const top = `{"dockerComposeFile": "c.yml", "service": "a"}`
	if c, err := read(t, top, "c.yml", "services: {a: {environment: {BASH_ENV: x}}}"); err != nil || !strings.Contains(fmt.Sprint(c.Asks()), "BASH_ENV") {
		t.Errorf("it asks for nothing: %v", err)
	}
	if _, err := read(t, top, "c.yml", "services: {a: {env_file: ["+strings.Repeat("e,", 999)+"e]}}", "e", strings.Repeat("#", 200<<10)); err == nil {
		t.Error("200 MiB were read")
	}
	if source, err := Reference("docker://oci:/layout"); err == nil {
		t.Error(source)
	}
}
