//go:build linux && slow

// Package rented takes a bare server through its first use: `remote setup`, the first image and a real agent.
//
// An emulated server would take hours to emulate the machine that installs the agent. So this one is made
// of namespaces, with its own root, systemd, disk and firewall, and this computer's kernel. That needs root.
package rented

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { box.Main(m, needSystem, relayPackages) }

// systemPath is an archive of Debian as a provider installs it.
func systemPath() string { return filepath.Join(box.Store(), "fixtures", "rented-1.tar") }

func needSystem() error {
	if hostpath.Exists(systemPath()) {
		return nil
	}
	draft, err := os.Create(systemPath() + "~")
	if err != nil {
		return err
	}
	defer draft.Close()
	var log strings.Builder
	builder, done, err := image.Mmdebstrap(context.Background(), &log, strings.Fields("systemd-sysv dbus libpam-systemd iproute2 openssh-server ca-certificates sudo"))
	if err != nil {
		return err
	}
	defer done()
	builder.Stdout = draft
	if err := builder.Run(); err != nil {
		return fmt.Errorf("%w\n%s", err, &log)
	}
	return os.Rename(draft.Name(), systemPath())
}

// packageHosts are those that this computer's own image was built from.
func packageHosts() (hosts []string, err error) {
	built, err := image.Store{Dir: dirs.Dirs{Data: filepath.Join(box.Store(), "jetable")}.Images()}.Get(image.DefaultName)
	for _, mirror := range append(built.Mirrors.Apt, built.Mirrors.Npm) {
		u, parseErr := url.Parse(mirror)
		if err = errors.Join(err, parseErr); parseErr == nil && !slices.Contains(hosts, u.Hostname()) {
			hosts = append(hosts, u.Hostname())
		}
	}
	return hosts, err
}

func relaySocket() string { return filepath.Join(filepath.Dir(box.Program()), "packages.sock") }

// relayPackages is the only way out of the tests' namespace: downloads from the package hosts, over a socket.
func relayPackages() error {
	hosts, err := packageHosts()
	if err != nil {
		return err
	}
	listener, err := net.Listen("unix", relaySocket())
	if err != nil {
		return err
	}
	onward := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}}
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Scheme, r.URL.Host = r.Header.Get("X-Forwarded-Proto"), r.Host; r.Method != http.MethodGet || !slices.Contains(hosts, r.Host) {
				http.Error(w, "only packages are relayed", http.StatusForbidden)
				return
			}
			onward.ServeHTTP(w, r)
		}))
	}()
	return nil
}

// packageHost is a site in the namespace that stands for one.
func packageHost() http.Handler {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetXForwarded()
			r.Out.URL.Scheme, r.Out.URL.Host = "http", r.In.Host
		},
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", relaySocket())
		}},
	}
}
