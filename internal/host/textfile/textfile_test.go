package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestUTF8AndUTF16GiveTheCleanText(t *testing.T) {
	const clean = "Créez la base « clients »\nCAFÉ\u00a0: déjà\u00a0» prêt 😀\n"
	for name, e := range map[string]encoding.Encoding{
		"UTF-8":        unicode.UTF8,
		"UTF-8 BOM":    unicode.UTF8BOM,
		"UTF-16LE BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, newline := range []string{"\n", "\r\n", "\r"} {
			data, err := e.NewEncoder().Bytes([]byte(strings.ReplaceAll(clean, "\n", newline)))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := Decode(data); got != clean {
				t.Errorf("%s with %q: got %q, %v", name, newline, got, err)
			}
		}
	}
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	for data, want := range map[string]string{
		"déjà\ncaf\xe9\n":               "line 2 is not UTF-8",
		"a\rb\r\ncaf\xe9":               "line 3 is not UTF-8",
		"\ufeffcaf\xe9":                 "line 1 is not UTF-8",
		"caf\xc3":                       "line 1 is not UTF-8",
		"\xff\xfea\x00b":                "line 1 has a damaged UTF-16",
		"\xff\xfe\n\x00\x00\xd8a\x00":   "line 2 has a damaged UTF-16",
		"\xfe\xff\xdc\x00":              "line 1 has a damaged UTF-16",
		"a\x00b\x00":                    "UTF-16 with no byte order mark",
		"\x00a\x00\xe9":                 "UTF-16 with no byte order mark",
		"\xff\xfe\x00\x00a\x00\x00\x00": "not text",
		"PK\x03\x04\x00\x00":            "not text",
	} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func TestAReplacementCharacterInUTF8IsText(t *testing.T) {
	for _, data := range []string{"a \ufffd", "\ufeffa \ufffd"} {
		if got, err := Decode([]byte(data)); got != "a \ufffd" {
			t.Errorf("%q: got %q, %v", data, got, err)
		}
	}
}

func TestReadRefusesPipesAndLargeFiles(t *testing.T) {
	pipe, large := filepath.Join(t.TempDir(), "pipe"), filepath.Join(t.TempDir(), "large")
	if syscall.Mkfifo(pipe, 0o600) != nil || os.WriteFile(large, make([]byte, 1025), 0o600) != nil {
		t.Fatal("cannot make the files")
	}
	for path, want := range map[string]string{pipe: "not a regular file", large: "limit of 1 KiB"} {
		if _, err := Read(path, 1024); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00"))
	f.Add([]byte("caf\xe9\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		patched := strings.Count(text, "\ufffd") > strings.Count(string(data), "\ufffd")
		if err == nil && (patched || !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\r")) {
			t.Fatalf("%q gave %q", data, text)
		}
	})
}
