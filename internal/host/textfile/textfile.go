// Package textfile reads files that people write, however their editor saved
// them. A guest may have made the file, so its kind and size are distrusted.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// Read returns the bytes of a regular file that holds at most limit of them.
func Read(path string, limit int64) ([]byte, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadOpen(f, limit)
}

// ReadOpen is Read for a file that is already open.
func ReadOpen(f *os.File, limit int64) ([]byte, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", f.Name())
	}
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB; shorten it", f.Name(), limit>>10)
	}
	return data, err
}

// Decode turns UTF-8, UTF-16 or Windows-1252 (and so Latin-1) into UTF-8 with
// no byte order mark and with lines that end in \n.
func Decode(data []byte) (string, error) {
	var err error
	if order, ok := utf16Order(data); ok {
		if len(data)%2 != 0 {
			return "", errors.New("it is UTF-16 and ends in the middle of a character; save it again as UTF-8")
		}
		data, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data)
	} else if !utf8.Valid(data) {
		if hasMultibyte(data) {
			return "", fmt.Errorf("line %d is not UTF-8, though other parts are; save it again as UTF-8", firstInvalidLine(data))
		}
		data, err = charmap.Windows1252.NewDecoder().Bytes(data)
	}
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("it is not text; save it as UTF-8")
	}
	text := strings.TrimLeft(string(data), "\ufeff")
	text = strings.TrimSuffix(text, "\x1a") // DOS's end-of-file mark
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), nil
}

// utf16Order recognises UTF-16 by its mark, or by a first character in Latin-1.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	switch {
	case len(data) < 2:
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, false
}

// hasMultibyte looks for UTF-8 beyond ASCII. It passes over what Latin-1 spells
// by chance: a capital or ß followed by a no-break space or a closing quote.
func hasMultibyte(data []byte) bool {
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size == 2 && r < 0x180 || size > 2 && data[1] != 0xa0 {
			return true
		}
		data = data[size:]
	}
	return false
}

func firstInvalidLine(data []byte) int {
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) {
			break
		}
	}
	return number
}
