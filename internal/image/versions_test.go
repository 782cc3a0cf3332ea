package image

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/image/rootfs"
	"github.com/jetable/jetable/test/fixture/layers"
)

func TestGarbageIsWhatNoNameNeeds(t *testing.T) {
	s := Store{Dir: t.TempDir()}
	add := func(id, parent string, idleDays time.Duration) Image {
		image, err := s.Add(id, func(dir string) (Image, error) { return Image{Parent: parent}, nil })
		if err := errors.Join(err, os.Chtimes(image.Dir, time.Time{}, time.Now().Add(-idleDays*24*time.Hour))); err != nil {
			t.Fatal(err)
		}
		return image
	}
	if err := errors.Join(s.Name("a/b:1", add("first", "", 99)), s.Name("a/b:1", add("second", "first", 99))); err != nil {
		t.Fatal(err)
	}
	add("of-first", "first", 2)
	add("of-first-today", "first", 0)
	add("of-second", "second", 2)
	add("forgotten", "second", 40)
	add("of-forgotten", "forgotten", 2)
	unused := func(maxAge time.Duration) string {
		images, err := s.Unused(maxAge)
		if err != nil {
			t.Fatal(err)
		}
		var ids []string
		for _, image := range images {
			ids = append(ids, image.ID)
		}
		slices.Sort(ids)
		return strings.Join(ids, " ")
	}
	if got := unused(30 * 24 * time.Hour); got != "forgotten of-first of-forgotten" {
		t.Error(got)
	}
	if got := unused(0); got != "forgotten of-first of-first-today of-forgotten of-second" {
		t.Error(got)
	}
}

func TestSharedFilesAreNotCountedAsFreed(t *testing.T) {
	a, b := t.TempDir(), t.TempDir()
	if err := errors.Join(os.WriteFile(a+"/disk", []byte("x"), 0o600), os.Link(a+"/disk", b+"/disk")); err != nil {
		t.Fatal(err)
	}
	size, own := Space(a)
	if total, both := Space(a, b); size == 0 || own != 0 || total != size || both != size {
		t.Error(size, own, total, both)
	}
}

func TestAnImagesMirrorsAreItsNamedSources(t *testing.T) {
	f, err := os.Create(t.TempDir() + "/disk")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	tree := rootfs.New(f)
	err = tree.Apply(bytes.NewReader(layers.Tar(
		layers.File("etc/apt/sources.list", "deb [arch=amd64] http://one.test/debian x main\ndeb http://10.0.0.1/ x main\ndeb http://localhost/ x main\ndeb http://me:secret@private.test/ x main\n"),
		layers.File("etc/apt/sources.list.d/a.sources", "# http://comment.test/\nURIs: https://two.test\n"),
		layers.File("opt/conda/conda-meta/a.json", `{"channel": "https://four.test/main/noarch"}`),
		layers.File("etc/apk/repositories", "https://three.test/v3/main\n"))))
	if got := strings.Join(systemMirrors(tree), " "); got != "http://one.test/debian https://two.test https://three.test/v3/main https://four.test" {
		t.Error(got, err)
	}
}
