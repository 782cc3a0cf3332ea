//go:build linux

package export

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func sh(t testing.TB, dir, script string) {
	t.Helper()
	command := exec.Command("bash", "-ec", "PATH=$PATH:/usr/sbin:/sbin; "+script)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

const files = `mkdir -p in/a/b in/many in/boot; cd in; echo hello >a/b/c; ln a/b/c hard; ln -s a/b/c short; ln -s $(printf 'long%.0s' {1..30}) long
	: >empty; chmod 751 a empty; for i in {1..300}; do echo $i >many/a-name-that-is-rather-long-$i; done; touch -d @1000000000 a/b/c
	for i in {0..20}; do echo $i | dd of=holes bs=1 seek=$((i * 50000)) status=none; done; seq 200000 >big; cd ..
`

func TestArchiveHasWhatMke2fsWasGiven(t *testing.T) {
	for name, script := range map[string]string{
		"plain": "mke2fs -q -t ext4 -b 4096 -d in 0 32M; e2fsck -fyD 0 >/dev/null || :",
		// Small groups, so that the descriptors take many blocks.
		"grown": "mke2fs -q -t ext4 -b 4096 -g 256 -N 2400 -O meta_bg,^resize_inode,^has_journal,^64bit -d in 0 150M",
		"overlaid": `mke2fs -q -t ext4 -b 4096 -d in 0 16M; echo changed >in/hard; rm in/big; seq 5 900000 >in/new; mke2fs -q -t ext4 -b 4096 -d in new 64M
			qemu-img create -q -f qcow2 -b new -F raw 1; qemu-img rebase -b 0 -F raw 1; qemu-img create -q -f qcow2 -b 1 -F qcow2 2`,
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if name == "grown" {
				script = "mkdir in/more; touch in/more/{1..2000}; " + script
			}
			sh(t, dir, files+script)
			var layers []io.ReaderAt
			for _, layer := range []string{"0", "1", "2"} {
				if f, err := os.Open(filepath.Join(dir, layer)); err == nil {
					defer f.Close()
					layers = append(layers, f)
				}
			}
			var archive bytes.Buffer
			if err := errors.Join(Archive(&archive, layers), os.WriteFile(filepath.Join(dir, "tar"), archive.Bytes(), 0o600)); err != nil {
				t.Fatal(err)
			}
			sh(t, dir, `mkdir out; tar -C out -xpf tar; rmdir in/boot; diff -r --no-dereference in out
				list() { cd $1; find . -mindepth 1 ! -type l -printf '%p %m %n %Ts\n' | sort; }; diff <(list in) <(list out)`)
		})
	}
}

// full stands for the host, which stops reading at its limit.
type full struct{ room int }

func (f *full) Write(p []byte) (int, error) {
	if f.room -= len(p); f.room < 0 {
		return 0, tar.ErrWriteTooLong
	}
	return len(p), nil
}

// FuzzArchive writes bytes anywhere in a small disk. No damage may crash or hang the reader.
func FuzzArchive(f *testing.F) {
	dir := f.TempDir()
	sh(f, dir, `mkdir -p in/a; echo x >in/a/b; ln -s a in/l; mke2fs -q -t ext4 -b 4096 -N 16 -O ^has_journal,^resize_inode -d in 0 256K`)
	clean, err := os.ReadFile(filepath.Join(dir, "0"))
	if err != nil {
		f.Fatal(err)
	}
	for offset := uint32(0); offset < uint32(len(clean)); offset += 1024 + 20 {
		f.Add(offset, []byte("\x02\x00\x00\x00\xff\xff\xff\x7f"))
	}
	f.Fuzz(func(_ *testing.T, offset uint32, damage []byte) {
		disk := bytes.Clone(clean)
		copy(disk[int(offset)%len(disk):], damage)
		_ = Archive(&full{room: 1 << 20}, []io.ReaderAt{bytes.NewReader(disk)})
	})
}
