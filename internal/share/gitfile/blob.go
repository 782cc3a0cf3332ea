package gitfile

import (
	"bufio"
	"compress/zlib"
	"encoding/hex"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// MaxBlob is the size of the largest blob that is read.
const MaxBlob = 32 << 20

const maxPacks = 4096

// Blob returns a blob from a folder of objects, whose files must be io.ReaderAt.
func Blob(objects fs.FS, name string) ([]byte, error) {
	if len(name) != SHA1 && len(name) != SHA256 {
		return nil, errMalformed
	}
	spelled := hex.EncodeToString([]byte(name))
	if file, err := objects.Open(path.Join(spelled[:2], spelled[2:])); err == nil {
		defer file.Close()
		return readLoose(file)
	}
	indexes, _ := fs.Glob(objects, "pack/*.idx")
	for _, index := range indexes[:min(len(indexes), maxPacks)] {
		if blob, found, err := readPacked(objects, strings.TrimSuffix(index, ".idx"), name); found {
			return blob, err
		}
	}
	return nil, fs.ErrNotExist
}

func readLoose(file io.Reader) ([]byte, error) {
	inflated, err := zlib.NewReader(io.LimitReader(file, 2*MaxBlob))
	if err != nil {
		return nil, err
	}
	in := bufio.NewReader(inflated)
	header, err := in.ReadSlice(0)
	if err != nil {
		return nil, err
	}
	digits, isBlob := strings.CutPrefix(string(header[:len(header)-1]), "blob ")
	size, err := strconv.ParseUint(digits, 10, 64)
	if !isBlob || err != nil {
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
