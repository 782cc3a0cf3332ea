//go:build linux && slow

// Package packages has real package managers install from stand-ins for their registries.
package packages

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/gateway/cache"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

func TestMain(m *testing.M) {
	box.Main(m, box.Image("clients", strings.Fields(`zip bzip2 maven gradle bundler composer php-curl elixir erlang-hex rustup python3-pip golang-go
		dnf rpm createrepo-c docker.io docker-cli podman nftables`)...))
}

// serveSite serves each host from a folder. Like the public ones, they send a package itself from a host that no rule allows.
func serveSite(t *testing.T, dir string) {
	outside := internet.InNamespace(t, filepath.Dir(box.Roots()))
	outside.Site("cdn.test", http.FileServer(http.Dir(dir)))
	for host := range strings.FieldsSeq(`repo.maven.apache.org repo1.maven.org rubygems.org index.rubygems.org api.nuget.org repo.packagist.org packagist.org
		api.github.com repo.hex.pm pub.dev static.rust-lang.org index.crates.io static.crates.io pypi.org files.pythonhosted.org
		download.fedoraproject.org cdn.playwright.dev conda.test npm.test go.test`) {
		outside.Site(host, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			path := filepath.Join(dir, strings.Replace(host, "repo1.maven", "repo.maven.apache", 1), r.URL.Path)
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				path += "/index.html"
			}
			if _, isPackage := cache.Identify(r.URL.Path); isPackage {
				http.Redirect(w, r, "https://cdn.test"+strings.TrimPrefix(path, dir), http.StatusFound)
				return
			}
			http.ServeFile(w, r, path)
		}))
	}
}

// The image of the containers has the guest's programs, and one authority that has signed nothing.
const makeImage = `mkdir -p /tmp/root/tmp /tmp/root/var/lib /tmp/root/root /tmp/root/own; chmod 1777 /tmp/root/tmp
	openssl req -x509 -newkey ed25519 -nodes -keyout /tmp/key -subj /CN=other -out /tmp/root/own/ca-certificates.crt
	sudo tar -C / -c --anchored --exclude etc/ssl/certs bin sbin lib $(cd /; ls -d lib64) etc -C /tmp/root tmp var root --transform s,^own,etc/ssl/certs, own >/tmp/root.tar
	docker import /tmp/root.tar bare; sudo podman import /tmp/root.tar bare
	sudo iptables -P FORWARD ACCEPT # Docker closes it, to Podman too`

func TestEveryClientInstallsWithNoFlag(t *testing.T) {
	clients, _ := filepath.Abs("../../bin/clients")
	script, err := os.ReadFile("testdata/clients.sh")
	if _, missing := os.Stat(clients); err != nil || missing != nil {
		t.Fatal("run scripts/install-tools slow: ", err, missing)
	}
	b := box.New(t)
	b.Env = append(b.Env, "npm_config_registry=https://npm.test", "GOPROXY=https://go.test", "GOSUMDB=off")
	b.Write(filepath.Join(b.Home, ".condarc"), "channel_alias: https://conda.test\nchannels: [main]\n")
	b.Write("clients.sh", string(script))
	b.Write("composer.json", "{}")
	serveSite(t, filepath.Join(b.Project, "site"))
	s := b.Start("--image", "clients", "--share", clients+":ro", "-e", "CLIENTS="+clients)
	s.Must(makeImage)
	container := ` run --rm -v /usr:/usr:ro -v $CLIENTS:$CLIENTS:ro -v $PWD:$PWD -w $PWD -v ~/.condarc:/home/agent/.condarc -e CLIENTS=$CLIENTS bare `
	for client := range strings.FieldsSeq("npm pnpm yarn go deb pip uv cargo rustup gem composer hex pub conda dnf playwright maven gradle nuget") {
		t.Run(client, func(t *testing.T) {
			s.For(t).Must("sh clients.sh publish_" + client)
			for _, in := range []string{"", "docker" + container, "sudo podman" + container} {
				if r := s.For(t).Sh(in + "sh clients.sh fetch_" + client); r.Status != 0 || !strings.Contains(r.Stdout, "pad's code") {
					t.Fatalf("%.11s: %v", in, r)
				}
			}
			var report receipt.Report
			if err := json.Unmarshal([]byte(b.For(t).Must("receipt", "--json")), &report); err != nil {
				t.Fatal(err)
			}
			kind := map[string]string{"pnpm": "npm", "yarn": "npm", "uv": "pip", "gradle": "maven", "dnf": "rpm"}[client]
			if !slices.ContainsFunc(report.Packages, func(p receipt.Package) bool { return (p.Kind == client || p.Kind == kind) && p.Version != "" }) {
				t.Errorf("the receipt lists %+v", report.Packages)
			}
		})
	}
}
