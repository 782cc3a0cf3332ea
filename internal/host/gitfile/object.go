package gitfile

import (
	"bufio"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// MaxBlob is the size of the largest object that is read.
const MaxBlob = 32 << 20

const maxPacks = 4096

// A kind is a type of object, by its word in a loose one and its number in a pack.
type kind struct {
	word   string
	number uint64
}

var commitKind, treeKind, blobKind = kind{"commit", 1}, kind{"tree", 2}, kind{"blob", 3}

// Blob returns a blob from a folder of objects, whose files must be io.ReaderAt.
func Blob(objects fs.FS, name string) ([]byte, error) { return read(objects, name, blobKind) }

// NameOf returns the name that a blob with that content has, given the length of a name.
func NameOf(data []byte, hashSize int) string {
	h := sha1.New()
	if hashSize == SHA256 {
		h = sha256.New()
	}
	fmt.Fprintf(h, "blob %d\x00%s", len(data), data)
	return string(h.Sum(nil))
}

func read(objects fs.FS, name string, want kind) ([]byte, error) {
	if len(name) != SHA1 && len(name) != SHA256 {
		return nil, errMalformed
	}
	spelled := hex.EncodeToString([]byte(name))
	if file, err := objects.Open(path.Join(spelled[:2], spelled[2:])); err == nil {
		defer file.Close()
		return readLoose(file, want)
	}
	indexes, _ := fs.Glob(objects, "pack/*.idx")
	for _, index := range indexes[:min(len(indexes), maxPacks)] {
		if data, found, err := readPacked(objects, strings.TrimSuffix(index, ".idx"), name, want); found {
			return data, err
		}
	}
	return nil, fs.ErrNotExist
}

func readLoose(file io.Reader, want kind) ([]byte, error) {
	inflated, err := zlib.NewReader(io.LimitReader(file, 2*MaxBlob))
	if err != nil {
		return nil, err
	}
	in := bufio.NewReader(inflated)
	header, err := in.ReadSlice(0)
	if err != nil {
		return nil, err
	}
	digits, wanted := strings.CutPrefix(string(header[:len(header)-1]), want.word+" ")
	size, err := strconv.ParseUint(digits, 10, 64)
	if !wanted || err != nil {
		return nil, errMalformed
	}
	return readExactly(in, size)
}

func readExactly(in io.Reader, size uint64) ([]byte, error) {
	if size > MaxBlob {
		return nil, errMalformed
	}
	data, err := io.ReadAll(io.LimitReader(in, int64(size)))
	if err == nil && uint64(len(data)) != size {
		err = errMalformed
	}
	return data, err
}
