package qcow2

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// memory is a raw disk that takes no write outside itself.
type memory []byte

func (m memory) WriteAt(p []byte, offset int64) (int, error) {
	return copy(m[offset:][:len(p)], p), nil
}

func extract(t *testing.T, file []byte) (memory, error) {
	f, err := Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	if f.Size() > 8<<20 {
		return nil, errors.New("too large for a test")
	}
	raw := make(memory, f.Size())
	unzstd, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(16<<20))
	if err != nil {
		t.Fatal(err)
	}
	defer unzstd.Close()
	return raw, f.Extract(t.Context(), raw, unzstd)
}

// sample has stretches of noise, of text and of zeros, and an odd size.
func sample(size int) []byte {
	random := rand.NewChaCha8([32]byte{})
	raw := make([]byte, size+3*sector)
	for at, i := 0, 0; at < len(raw); i++ {
		part := raw[at:min(len(raw), at+rand.New(random).IntN(size/16))]
		switch at += len(part); i % 3 {
		case 0:
			_, _ = random.Read(part)
		case 1:
			copy(part, bytes.Repeat([]byte("some text "), len(part)))
		}
	}
	return raw
}

// convert runs a script that makes the file "out" from "raw".
func convert(t testing.TB, raw []byte, script string) []byte {
	t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(command.Dir, "raw"), raw, 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	file, err := os.ReadFile(filepath.Join(command.Dir, "out"))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

const toQcow2 = "qemu-img convert -f raw -O qcow2 raw out "

var variants = []string{
	"", "-c", "-c -o compression_type=zstd", "-o compat=0.10", "-o cluster_size=512", "-c -o cluster_size=512",
	"-o cluster_size=2M", "-o extended_l2=on,cluster_size=16k", "-c -o extended_l2=on", "-o preallocation=metadata",
}

func TestItReadsWhatQEMUWrites(t *testing.T) {
	raw := sample(3 << 20)
	for _, options := range variants {
		if got, err := extract(t, convert(t, raw, toQcow2+options)); err != nil || !bytes.Equal(got, raw) {
			t.Errorf("with %q the disk differs: %v", options, err)
		}
	}
}

func TestZeroedClustersAndSnapshotsAreLeftOut(t *testing.T) {
	for _, options := range []string{"", "-o extended_l2=on"} {
		raw := sample(3 << 20)
		file := convert(t, raw, toQcow2+options+`; qemu-img snapshot -c old out; qemu-io -c "write -z 0 130k" -c "write -P 7 1M 512" out`)
		clear(raw[:130<<10])
		copy(raw[1<<20:], bytes.Repeat([]byte{7}, 512))
		if got, err := extract(t, file); err != nil || !bytes.Equal(got, raw) {
			t.Errorf("with %q the disk differs: %v", options, err)
		}
	}
}

func TestAFileThatIsCutShortIsRefused(t *testing.T) {
	for _, options := range []string{"", "-c"} {
		file := convert(t, sample(1<<20), toQcow2+options)
		for _, length := range []int{4, 200, len(file) / 2, len(file) - 70_000} {
			if _, err := extract(t, file[:length]); !errors.Is(err, errDamaged) {
				t.Errorf("%d of %d bytes with %q: %v", length, len(file), options, err)
			}
		}
	}
}

func TestASmallFileCannotFillADiskByRepeatingACluster(t *testing.T) {
	raw := make([]byte, 8<<20)
	raw[0] = 1
	file := convert(t, raw, toQcow2)
	table := file[binary.BigEndian.Uint64(file[binary.BigEndian.Uint64(file[40:]):])&offsetMask:]
	copy(table, bytes.Repeat(table[:8], len(raw)>>16))
	if _, err := extract(t, file); !errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
}

// No file makes the reader crash, or write outside the disk.
func FuzzExtract(f *testing.F) {
	for _, options := range []string{"-o cluster_size=512", "-c -o cluster_size=512", "-c -o cluster_size=512,compression_type=zstd", "-o extended_l2=on,cluster_size=16k"} {
		f.Add(convert(f, sample(2048), toQcow2+options))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if raw, err := extract(t, file); err == nil && uint64(len(raw)) != binary.BigEndian.Uint64(file[24:]) {
			t.Errorf("the disk has %d bytes", len(raw))
		}
	})
}

const overRaw = `qemu-img create -q -f qcow2 -b raw -F raw %s out 1M; qemu-io -c "write -P 7 1k 512" -c "write -z 64k 130k" -c "write -P 8 900k 3k" out`

func TestAnOverlayShowsWhatIsBelowIt(t *testing.T) {
	below := sample(512 << 10)
	want := append(bytes.Clone(below), make([]byte, 2<<20-len(below))...)
	copy(want[1<<10:], bytes.Repeat([]byte{7}, 512))
	clear(want[64<<10:][:130<<10])
	copy(want[900<<10:], bytes.Repeat([]byte{8}, 3<<10))
	for _, options := range []string{"", "-o compat=0.10", "-o cluster_size=512", "-o extended_l2=on"} {
		disk, err := Overlay(bytes.NewReader(convert(t, below, fmt.Sprintf(overRaw, options))), bytes.NewReader(below))
		if err != nil {
			t.Fatal(err)
		}
		for _, from := range []int{0, 1025, 65_537} {
			got := bytes.Repeat([]byte{9}, len(want)-from)
			if _, err := disk.ReadAt(got, int64(from)); err != nil || !bytes.Equal(got, want[from:]) {
				t.Errorf("with %q the disk differs from %d on: %v", options, from, err)
			}
		}
	}
}

// No file makes a read crash, hang, or fall short in silence.
func FuzzOverlay(f *testing.F) {
	for _, options := range []string{"-o cluster_size=512", "-c -o cluster_size=512", "-o extended_l2=on,cluster_size=16k"} {
		f.Add(convert(f, sample(2048), toQcow2+options), int64(100))
	}
	f.Fuzz(func(t *testing.T, file []byte, at int64) {
		if disk, err := Overlay(bytes.NewReader(file), strings.NewReader("below")); err == nil {
			if n, err := disk.ReadAt(make([]byte, 5000), at); n != 5000 && err == nil {
				t.Errorf("it read %d bytes", n)
			}
		}
	})
}

func TestOverlaysPassQEMUsCheck(t *testing.T) {
	for _, size := range []int64{1 << 20, 40<<30 + 1<<20, 8 << 40} {
		path := filepath.Join(t.TempDir(), "disk")
		if err := Create(path, size); err != nil {
			t.Fatal(err)
		}
		const script = `qemu-io -f qcow2 -c "write -P 7 $(($1 - 512)) 512" -c "read -P 0 0 512" "$0" && qemu-img check "$0" && qemu-img info "$0"`
		bytes := strconv.FormatInt(size, 10)
		if output, err := exec.Command("sh", "-c", script, path, bytes).CombinedOutput(); err != nil || !strings.Contains(string(output), "("+bytes+" bytes)") {
			t.Errorf("%d bytes: %v\n%s", size, err, output)
		}
	}
}
