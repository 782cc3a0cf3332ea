package pod

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/jetable/jetable/test/fixture/layers"
)

func compress(plain []byte) []byte {
	encoder, _ := zstd.NewWriter(nil, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	return encoder.EncodeAll(plain, nil)
}

func versioned(version string, entries ...layers.Entry) []byte {
	first := layers.Entry{Header: tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{versionKey: version}}}
	return layers.Tar(append([]layers.Entry{first}, entries...)...)
}

func TestAnArchiveKeepsFilesHolesAndLinksToTheImage(t *testing.T) {
	baked, from, to := t.TempDir(), t.TempDir(), t.TempDir()
	ram := make([]byte, 8<<20+1)
	ram[5<<20] = 1
	var archive bytes.Buffer
	if err := errors.Join(
		os.WriteFile(baked+"/disk.0", []byte("base"), 0o600), mirror(baked, from+"/machine"),
		os.WriteFile(from+"/ram", ram, 0o600), pack(&archive, from), unpack(bytes.NewReader(archive.Bytes()), to, baked),
	); err != nil {
		t.Fatal(err)
	}
	var stat syscall.Stat_t
	if got, _ := os.ReadFile(to + "/ram"); !bytes.Equal(got, ram) || syscall.Stat(to+"/ram", &stat) != nil || stat.Blocks*512 > 1<<20 {
		t.Errorf("the memory has %d bytes in %d blocks", len(got), stat.Blocks)
	}
	if target, err := os.Readlink(to + "/machine/disk.0"); target != baked+"/disk.0" {
		t.Error(target, err)
	}
	for _, cut := range []int{0, 20, archive.Len() / 2, archive.Len() - 1} {
		if unpack(bytes.NewReader(archive.Bytes()[:cut]), t.TempDir(), baked) == nil {
			t.Errorf("%d bytes of %d were taken for whole", cut, archive.Len())
		}
	}
}

func TestAStoredArchiveOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/archive-v1.tar.zst")
	dir := t.TempDir()
	if err := errors.Join(err, unpack(bytes.NewReader(stored), dir, Baked)); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(dir + "/machine/disk.1"); string(got) != "changes\n" {
		t.Errorf("%q, %v", got, err)
	}
}

func TestBadArchivesAreRefused(t *testing.T) {
	baked := t.TempDir()
	if err := os.WriteFile(baked+"/disk.0", []byte("base"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, archive := range map[string][]byte{
		"version":       versioned("2"),
		"escapes":       versioned("1", layers.File("../out", "x")),
		`"/etc/passwd"`: versioned("1", layers.Symlink("disk", "/etc/passwd")),
		"outside":       versioned("1", layers.Symlink("disk", baked+"/../x")),
		"lacks":         versioned("1", layers.Symlink("disk", baked+"/disk.1")),
		"neither":       versioned("1", layers.File("a", "x"), layers.Link("b", "a")),
		"exists":        versioned("1", layers.Symlink("disk", baked+"/disk.0"), layers.File("disk", "x")),
	} {
		if err := unpack(bytes.NewReader(compress(archive)), t.TempDir(), baked); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(versioned("1", layers.Dir("machine"), layers.File("machine/disk.1", "x"), layers.Symlink("up", ".."), layers.File("up/out", "x")))
	f.Fuzz(func(t *testing.T, plain []byte) {
		parent := t.TempDir()
		_ = unpack(bytes.NewReader(compress(plain)), filepath.Join(parent, "inside"), Baked)
		if entries, _ := os.ReadDir(parent); len(entries) != 1 {
			t.Errorf("it wrote outside its folder: %v", entries)
		}
	})
}
