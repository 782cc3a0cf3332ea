//go:build linux && slow

// Package examples runs the jobs in examples/ with the real Claude Code. The
// model is scripted, and its commands really run. They install packages, so
// these tests keep the real network, of which the sandboxes get only @apt.
package examples

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/model"
)

func TestMain(m *testing.M) { os.Exit(box.With(m.Run, box.Agent("claude"), box.Tools())) }

const userConfig = `
offline = true
allow = ["@apt"]
add-host = ["model.test:127.0.0.1"]
secret = ["ANTHROPIC_API_KEY@model.test:%d"]
env = ["ANTHROPIC_BASE_URL=https://model.test:%[1]d", "BASH_DEFAULT_TIMEOUT_MS=900000", "DEBIAN_FRONTEND=noninteractive"]
`

// example returns a Box whose project is a folder in a copy of the examples, and its model.
func example(t *testing.T, folder string) (*box.Box, *model.Server) {
	m := model.New()
	certificate, err := box.Authority().Leaf("model.test")
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(m)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}}
	server.StartTLS()
	t.Cleanup(server.Close)

	b := box.New(t).Online()
	b.Env = append(b.Env, "ANTHROPIC_API_KEY=sk-fixture-0123456789abcdef", "PATH="+filepath.Dir(box.Program())+":"+os.Getenv("PATH"))
	b.Write(filepath.Join(b.Dirs().Config, "config.toml"), fmt.Sprintf(userConfig, server.Listener.Addr().(*net.TCPAddr).Port))
	if err := os.CopyFS(b.Project, os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	b.Project = filepath.Join(b.Project, folder)
	return b, m
}
