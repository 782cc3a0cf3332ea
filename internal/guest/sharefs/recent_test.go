//go:build linux

package sharefs

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"golang.org/x/sys/unix"
)

func TestARecentFileReadsAsItWasWrittenOrNotAtAll(t *testing.T) {
	ring, err := unix.Mmap(-1, 0, 4096, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	source := rand.NewChaCha8([32]byte{1})
	r, random := recent{ring: ring}, rand.New(source)
	nodes, contents := make([]node, 20), make([][]byte, 20)
	writing, hits := 0, 0
	for range 100000 {
		i := random.IntN(len(nodes))
		switch roll := random.IntN(100); {
		case roll == 0:
			r.clear()
		case roll < 20:
			writing, nodes[i], contents[i] = i, node{}, nil
		case roll < 60:
			if roll < 55 {
				i = writing
			}
			offset, data := len(contents[i]), make([]byte, random.IntN(900))
			if _, _ = source.Read(data); roll%10 == 0 {
				offset = random.IntN(offset + 50)
			}
			r.add(&nodes[i], int64(offset), data)
			contents[i] = append(contents[i], make([]byte, max(0, offset+len(data)-len(contents[i])))...)
			copy(contents[i][offset:], data)
			nodes[i].attr.Size = int64(len(contents[i]))
		default:
			all := contents[i]
			offset, size := random.IntN(len(all)+50), random.IntN(2000)
			if got, ok := r.read(&nodes[i], int64(offset), make([]byte, size)); ok {
				if hits++; !bytes.Equal(got, all[min(offset, len(all)):min(offset+size, len(all))]) {
					t.Fatalf("%d bytes at %d of %d differ", size, offset, len(all))
				}
			}
		}
	}
	if hits < 1000 {
		t.Errorf("only %d reads were answered", hits)
	}
}
