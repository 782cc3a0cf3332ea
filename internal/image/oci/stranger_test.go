package oci

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func TestAStrangersLayerGetsASmallWindow(t *testing.T) {
	// frame has a header, and one last block that is stored as it is.
	frame := func(header string) []byte { return []byte("\x28\xb5\x2f\xfd" + header + "\x21\x00\x00word") }
	gzipped := must(io.ReadAll(must(must(marked("amd64", "word").Layers())[0].Compressed())))
	for name, c := range map[string]struct {
		layer []byte
		fits  bool
	}{
		"plain": {[]byte("word"), true}, "gzip": {gzipped, true}, "32 MiB": {frame("\x00\x78"), true},
		"64 MiB": {frame("\x00\x80"), false}, "one segment of 256 MiB": {frame("\xa0\x00\x00\x00\x10"), false},
	} {
		content := must(unpackModestly(static.NewLayer(c.layer, types.OCILayer)))
		got, err := io.ReadAll(content)
		must(0, content.Close())
		if c.fits && (err != nil || !bytes.Contains(got, []byte("word"))) || !c.fits && (err == nil || !strings.Contains(err.Error(), "32 MiB")) {
			t.Error(name, err)
		}
	}
}
