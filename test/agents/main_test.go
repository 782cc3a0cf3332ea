//go:build linux

// Package agents tests the real agent programs in real machines. Only the model is scripted.
package agents

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/model"
)

func TestMain(m *testing.M) { box.Main(m, box.Agent("claude")) }

// The key is in two parts, so that a command can look for it without holding it.
const (
	keyHead = "sk-fixture-"
	keyTail = "0f1e2d3c4b5a69788796a5b4c3d2e1f0"
	key     = keyHead + keyTail
)

func newInternet(t *testing.T) *internet.Internet {
	return internet.InNamespace(t, filepath.Dir(box.Roots()))
}

// serveModel plays the steps at every provider's address.
func serveModel(t *testing.T, steps ...model.Step) *model.Server {
	n, m := newInternet(t), model.New(steps...)
	for _, host := range model.Hosts {
		n.Site(host, m)
	}
	return m
}

func holds(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q; it ends: %s", what, part, text[max(0, len(text)-600):])
		}
	}
}
