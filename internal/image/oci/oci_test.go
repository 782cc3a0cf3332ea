package oci

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/jetable/jetable/test/fixture/layers"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// marked is an image whose one layer holds the word.
func marked(arch, word string) v1.Image {
	return layers.Image(arch, nil, layers.Tar(layers.File("mark", "<"+word+">")))
}

func platforms() v1.ImageIndex {
	var index v1.ImageIndex = empty.Index
	for _, p := range []v1.Platform{{OS: "windows", Architecture: "amd64"}, {OS: "linux", Architecture: "arm64"}, {OS: "linux", Architecture: "amd64"}, {OS: "unknown"}} {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: marked(p.Architecture, p.String()), Descriptor: v1.Descriptor{Platform: &p}})
	}
	return index
}

// read returns an image's word, or the error.
func read(t *testing.T, source Source) string {
	image, err := source.Open(t.Context(), "amd64", t.TempDir())
	var content bytes.Buffer
	if err == nil {
		err = image.Unpack(t.Context(), func(layer io.Reader) error { _, err := content.ReadFrom(layer); return err }, io.Discard)
	}
	if err != nil {
		return err.Error()
	}
	return strings.FieldsFunc(content.String(), func(r rune) bool { return r == '<' || r == '>' })[1]
}

func TestParse(t *testing.T) {
	t.Setenv("HOME", "/home")
	for text, want := range map[string]Source{
		"default": "", "my.image": "", "golang:1.26": "golang:1.26", "docker://a/b": "a/b", "localhost:5000/x": "localhost:5000/x",
		"./x": "/dir/x", "x.tar": "/dir/x.tar", "oci:x:1": "/dir/x:1", "docker-archive:/x": "/x", "~/x": "/home/x", "../x": "/x",
	} {
		if got, ok := Parse(text, "/dir"); ok != (want != "") || ok && got != want {
			t.Errorf("%s is %s, %t", text, got, ok)
		}
	}
}

func TestImagesInFiles(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	tagged := func(tag string) layout.Option {
		return layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": tag})
	}
	must(layout.Write("platforms", platforms()))
	two := must(layout.Write("two", empty.Index))
	must(0, two.AppendImage(marked("amd64", "first"), tagged("1")))
	must(0, two.AppendIndex(platforms(), tagged("2")))
	must(0, tarball.WriteToFile("saved.tar", nil, marked("amd64", "saved")))
	must(0, tarball.WriteToFile("riscv.tar", nil, marked("riscv64", "saved")))
	must(0, tarball.MultiWriteToFile("both.tar", map[name.Tag]v1.Image{
		must(name.NewTag("a:1")): marked("amd64", "a"), must(name.NewTag("team/b:2")): marked("amd64", "b"),
	}))
	forged := marked("amd64", "honest")
	must(0, must(layout.Write("forged", empty.Index)).AppendImage(forged))
	blob := filepath.Join("forged/blobs/sha256", must(must(forged.Layers())[0].Digest()).Hex)
	must(0, os.WriteFile(blob, must(io.ReadAll(must(must(marked("amd64", "forged").Layers())[0].Compressed()))), 0o644))
	must(0, os.WriteFile("escape.tar", layers.Tar(layers.File(dir+"/escaped", ""), layers.Symlink("index.json", dir+"/two/index.json")), 0o644))
	must(0, exec.Command("sh", "-ec", "gzip -k saved.tar; tar -C two -cf two.tar .; echo text >text; mkfifo pipe; mkdir empty").Run())

	for path, want := range map[string]string{
		"platforms": "linux/amd64", "two:1": "first", "two:2": "linux/amd64", "two.tar:1": "first", "two": `holds ["1" "2"]`, "two:3": "choose one",
		"saved.tar": "saved", "saved.tar.gz": "saved", "both.tar:team/b:2": "b", "both.tar": "choose one", "riscv.tar": "riscv64",
		"forged": "does not match its digest", "missing": "no such file", "text": "neither", "pipe": "neither", "empty": "neither", "escape.tar": "neither",
	} {
		if got := read(t, Source(dir+"/"+path)); got != want && (len(want) < 7 || !strings.Contains(got, want)) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	if _, err := os.Stat("escaped"); err == nil {
		t.Error("an archive wrote where it liked")
	}
}

func TestARegistryGivesThisPlatform(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("DOCKER_CONFIG", home+"/.docker")
	registry := layers.StartRegistry(t)
	registry.Login(home)
	if got := read(t, Source(registry.Push("all:1", platforms()))); got != "linux/amd64" {
		t.Error(got)
	}
}
