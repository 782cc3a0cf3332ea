//go:build linux

// Package network tests the gateway with real machines, real clients and real servers.
package network

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

func TestMain(m *testing.M) { box.Main(m) }

// token is the secret's value.
const token = "dummy-4f9c2e71d0b85a36"

// setUp returns a computer that has the token in a variable, and the internet around it.
func setUp(t *testing.T) (*box.Box, *internet.Internet) {
	b := box.New(t)
	b.Env = append(b.Env, "TOKEN="+token)
	return b, internet.InNamespace(t, filepath.Dir(box.Roots()))
}

// steps runs named parts of a test in one sandbox.
func steps(t *testing.T, s *box.Sandbox) func(string, func(*testing.T, *box.Sandbox)) {
	return func(name string, step func(*testing.T, *box.Sandbox)) {
		t.Run(name, func(t *testing.T) { step(t, s.For(t)) })
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func wantFailure(t *testing.T, r box.Result, words ...string) {
	t.Helper()
	if r.Status == 0 {
		t.Errorf("it worked: %v", r)
	}
	wantIn(t, r.Stdout+r.Stderr, words...)
}

func report(t *testing.T, b *box.Box) (r receipt.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(b.Must("receipt", "--json")), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// give copies a file of testdata into the project.
func give(t *testing.T, b *box.Box, name string) {
	path, err := filepath.Abs(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	b.Write(name, b.Read(path))
}
