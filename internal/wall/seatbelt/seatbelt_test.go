package seatbelt

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wall/view"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/tree"
)

func TestProfile(t *testing.T) {
	project := filepath.Join(t.TempDir(), `a")(allow default)`)
	if err := os.Mkdir(project, 0o700); err != nil {
		t.Fatal(err)
	}
	tree.Write(t, project, map[string]string{"app/.env": "", "main.go": "", ".git/config": "", "key.pem": ""})
	shown := view.View{Mounts: []view.Mount{{Path: "/opt"}, {Path: "/opt/keys", Hide: "folder"}}}
	p, err := NewProfile(shown, []share.Folder{{Host: project, Hide: []string{"*.pem"}}, {Host: "/docs", ReadOnly: true, Plain: true}}, "/own", "/dev/ttys004", 4321)
	if err != nil {
		t.Fatal(err)
	}
	text := p.String()
	if strings.Contains(text, "allow default") || strings.Count(text, "(") != strings.Count(text, ")") || strings.Count(text, "network") != 1 {
		t.Error(text)
	}
	for i, path := range p.paths {
		text = strings.ReplaceAll(text, fmt.Sprintf(`(param "P%d")`, i), strings.Replace(path, project, "PROJECT", 1))
	}
	rest := strings.Split(text, "\n")
	for _, rule := range []string{ // in this order, since the last to match decides
		"(deny default)",
		`(allow network-outbound (remote tcp "localhost:4321"))`,
		"(allow file-read* file-map-executable (subpath /opt))",
		"(deny file-read* (subpath /opt/keys))",
		"(allow file-write* (subpath PROJECT))",
		`(deny file-write* (require-all (subpath PROJECT) (regex #"/\.[eE][nN][vV][rR][cC](/|$)")))`,
		"(deny file-write* (subpath PROJECT/.git/config))",
		"(deny file-read* file-write* (subpath PROJECT/app/.env))",
		"(deny file-write-unlink (literal PROJECT/app))",
		"(deny file-read* file-write* (subpath PROJECT/key.pem))",
		"(deny file-write* (subpath /docs))",
	} {
		i := slices.Index(rest, rule)
		if i < 0 {
			t.Fatalf("%s is missing, or too early, in:\n%s", rule, text)
		}
		rest = rest[i:]
	}
}

// In place of sandbox-exec stands a script that confines nothing. The proxy and the gateway are real.
func TestACommandReachesOnlyTheGatewayThroughTheProxy(t *testing.T) {
	dir, world := t.TempDir(), internet.New(t)
	world.Site("ok.test", internet.Text("plain "))
	api, no := world.Site("api.test", internet.Text("secure ")), world.Site("no.test", internet.Text("reached"))
	authority, err := ca.LoadOrCreate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(dir, "sandbox-exec")
	if err := os.WriteFile(program, []byte("#!/bin/sh\nuntil [ \"$1\" = -- ]; do shift; done; shift; exec \"$@\""), 0o700); err != nil {
		t.Fatal(err)
	}
	const script = `exec >out; curl -s http://ok.test; curl -s -H "Authorization: Bearer $KEY" https://api.test; cat ~/note
		curl -s -w '%{http_connect} ' https://no.test; curl -s -w '%{http_code}' -x "${http_proxy##*@}" http://ok.test; exit 3`
	plan, err := driver.With(driver.Plan{Dirs: dirs.Dirs{Config: "/config", Data: "/data", State: "/state"}}, ownPlan{Program: program})
	if err != nil {
		t.Fatal(err)
	}
	status, err := Driver{}.Run(t.Context(), plan, driver.Command{
		Folders: []share.Folder{{Host: dir}}, Args: []string{"sh", "-c", script},
		Files: append(authority.GuestFiles(), wire.File{Path: wire.Home + "/note", Data: []byte("note ")}),
		Env:   append(ca.GuestEnv(), "PATH=/usr/bin:/bin", "KEY=placeholder-0123456789"),
		Gateway: gateway.Config{
			Policy: gateway.Policy{Allow: []string{"ok.test"}}, CA: authority, System: world.System(nil),
			Secrets: []gateway.Secret{{Name: "KEY", Hosts: []string{"api.test"}, Placeholder: "placeholder-0123456789", Value: "dummy-value-0123456789"}},
		},
	})
	out, _ := os.ReadFile(filepath.Join(dir, "out"))
	if err != nil || status != 3 || string(out) != "plain secure note 403 407" || no.Arrivals() > 0 {
		t.Fatalf("status %d, %v: %s", status, err, out)
	}
	if got := api.Last().Header.Get("Authorization"); got != "Bearer dummy-value-0123456789" {
		t.Error(got)
	}
}
