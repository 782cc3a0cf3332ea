// Package textfile reads files that people write, in UTF-8 or UTF-16.
// A guest may have made the file, so its kind and size are distrusted.
package textfile

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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

// Decode reads UTF-8, or UTF-16 that starts with its byte order mark, and refuses
// anything else. The text has no mark, and its lines end in \n.
func Decode(data []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return "", err
	}
	// The UTF-16 decoder reports damage only by putting U+FFFD in its place.
	converted := !strings.HasSuffix(string(data), text)
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimLeft(text, "\ufeff"))
	for i, line := range strings.Split(text, "\n") {
		switch {
		case strings.Contains(line, "\x00"):
			return "", fmt.Errorf("line %d has a zero byte, so it is not text, or is UTF-16 with no byte order mark; save it as UTF-8", i+1)
		case !utf8.ValidString(line):
			return "", fmt.Errorf("line %d is not UTF-8, and may be Latin-1 or Windows-1252; save it as UTF-8", i+1)
		case converted && strings.ContainsRune(line, utf8.RuneError):
			return "", fmt.Errorf("line %d has a damaged UTF-16 character; type it again, and save it as UTF-8", i+1)
		}
	}
	return text, nil
}
