//go:build linux

// Package images tests images with real machines. Most are of busybox, which boots quickly.
package images

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/layers"
)

func TestMain(m *testing.M) { box.Main(m) }

// busybox is an image with more layers on the host's static busybox.
func busybox(t *testing.T, env []string, more ...[]byte) v1.Image {
	t.Helper()
	path, err := exec.LookPath("busybox")
	if err != nil {
		t.Fatal(err)
	}
	program, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return layers.Image(runtime.GOARCH, env, append([][]byte{layers.Busybox(program)}, more...)...)
}

// newBox has its own store, with a busybox image named small.
func newBox(t *testing.T) (*box.Box, image.Store) {
	t.Helper()
	b := box.New(t)
	store := b.OwnStore()
	archive := filepath.Join(t.TempDir(), "small.tar")
	if err := tarball.WriteToFile(archive, nil, busybox(t, nil)); err != nil {
		t.Fatal(err)
	}
	b.Must("image", "pull", archive, "small")
	return b, store
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// fails checks a result's status, and that its message says each of the phrases.
func fails(t *testing.T, result box.Result, status int, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if result.Status != status || !strings.Contains(result.Stderr, phrase) {
			t.Errorf("want status %d and %q, got %v", status, phrase, result)
		}
	}
}
