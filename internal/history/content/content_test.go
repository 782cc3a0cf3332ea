package content

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/test/fixture/tree"
)

func put(t *testing.T, s *Store, text string) Use {
	t.Helper()
	sum, err := s.Put(Bytes([]byte(text)), int64(len(text)))
	if err != nil {
		t.Fatal(err)
	}
	return Use{sum, int64(len(text))}
}

func get(s *Store, u Use) (string, error) {
	r, err := s.Open(u.Sum, u.Size)
	if err != nil {
		return "", err
	}
	defer r.Close()
	data, err := io.ReadAll(io.NewSectionReader(r, 0, u.Size))
	return string(data), err
}

func packs(t *testing.T, dir string) (names []string, size int64) {
	names, _ = filepath.Glob(filepath.Join(dir, "*"+packSuffix))
	for _, name := range names {
		info, err := os.Stat(name)
		if err != nil {
			t.Fatal(err)
		}
		size += info.Size()
	}
	return names, size
}

// Stored sums are compared with new ones, so the way of cutting is a stored format.
func TestSumsNeverChange(t *testing.T) {
	text := tree.Noise(1, 3<<20) + strings.Repeat("\x00", 1<<20) + "end"
	if sum, _ := SumOf(Bytes([]byte(text)), int64(len(text))); fmt.Sprintf("%.8x", sum[:]) != "2e49e2a71e7ff5a4" {
		t.Errorf("%x", sum[:])
	}
}

func FuzzWhatIsPutIsRead(f *testing.F) {
	f.Add([]byte("text"), uint32(0), uint32(1))
	f.Add([]byte("text"), uint32(3*block), uint32(maxPiece))
	f.Add([]byte{}, uint32(2*block), uint32(0))
	f.Fuzz(func(t *testing.T, data []byte, hole, repeats uint32) {
		s := Open(t.TempDir())
		defer s.Close()
		half := string(bytes.Repeat(data[:min(len(data), 16)], int(repeats%(1<<17))))
		text := half + strings.Repeat("\x00", int(hole%(1<<20))) + string(data) + half
		if got, err := get(Open(s.Dir()), put(t, s, text)); got != text {
			t.Fatalf("read %d bytes of %d: %v", len(got), len(text), err)
		}
	})
}

func TestHolesAreZerosThatTakeNoTime(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	_, _ = file.WriteAt([]byte("middle"), 500_000)
	for _, size := range []int64{1 << 20, 1 << 40} {
		s, dense := Open(t.TempDir()), make([]byte, 1<<20)
		copy(dense[500_000:], "middle")
		if err := file.Truncate(size); err != nil {
			t.Fatal(err)
		}
		sum, err := s.Put(File{file}, size)
		if _, stored := packs(t, s.Dir()); err != nil || stored > 10<<10 || size == 1<<20 && sum != put(t, s, string(dense)).Sum {
			t.Errorf("%d bytes take %d, or have another sum than if they were written out: %v", size, stored, err)
		}
	}
}

func TestAnEditStoresOnlyItsPart(t *testing.T) {
	s, text := Open(t.TempDir()), tree.Noise(2, 4<<20)
	put(t, s, text)
	_, before := packs(t, s.Dir())
	put(t, s, text[:2<<20]+"inserted"+text[2<<20:])
	if _, after := packs(t, s.Dir()); after-before > 100<<10 {
		t.Errorf("it took %d bytes", after-before)
	}
}

func TestDamageIsNoticedAndALostIndexIsNoLoss(t *testing.T) {
	s := Open(t.TempDir())
	first, second := put(t, s, "first"), put(t, s, "second")
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	names, size := packs(t, s.Dir())
	pack, _ := os.OpenFile(names[0], os.O_WRONLY, 0)
	defer pack.Close()
	_, _ = pack.WriteAt([]byte("X"), size-1)
	for range 2 {
		if _, err := get(Open(s.Dir()), second); !errors.Is(err, ErrMissing) {
			t.Errorf("a damaged blob: %v", err)
		}
		if got, err := get(Open(s.Dir()), first); got != "first" {
			t.Error(got, err)
		}
		_ = os.Remove(strings.TrimSuffix(names[0], packSuffix) + indexSuffix)
	}
}

func TestSweepKeepsWhatIsUsed(t *testing.T) {
	s, text := Open(t.TempDir()), tree.Noise(3, 1<<20)
	unused, used := put(t, s, text+tree.Noise(4, 1<<20)), put(t, s, text)
	uses := func() ([]Use, error) { return []Use{used}, nil }
	if err := Sweep(s.Dir(), uses); !errors.Is(err, disk.ErrLocked) {
		t.Errorf("beside a writer: %v", err)
	}
	reader := Open(s.Dir())
	_, _ = get(reader, used)
	if err := errors.Join(s.Close(), Sweep(s.Dir(), uses)); err != nil {
		t.Fatal(err)
	}
	if got, err := get(reader, used); got != text {
		t.Error("a reader lost its way: ", err)
	}
	_, err := get(Open(s.Dir()), unused)
	if _, size := packs(t, s.Dir()); size > 1100<<10 || !errors.Is(err, ErrMissing) {
		t.Errorf("%d bytes are left: %v", size, err)
	}
}
