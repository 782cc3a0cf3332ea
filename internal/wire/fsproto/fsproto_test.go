package fsproto

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"syscall"
	"testing"
)

func TestMessagesSurviveTheTrip(t *testing.T) {
	attr := Attr{1, 2, 3, -4, 5, 6, 7, 8}
	sent := Message{Change, Content, 3, EIO, 9, attr, Attr{Ino: 10}, Attr{Nlink: 11}, "a/\xff", AppendEntry(nil, "name", &attr)}
	frame := sent.Append(nil)
	if _, _, whole := CutFrame(frame[:len(frame)-1]); whole {
		t.Error("a short frame passed for whole")
	}
	body, rest, _ := CutFrame(frame)
	var got Message
	if err := got.Decode(body); err != nil || len(rest) > 0 || !reflect.DeepEqual(got, sent) {
		t.Fatalf("got %+v, %v", got, err)
	}
	entries := map[string]Attr{}
	for name, attr := range Entries(got.Data) {
		entries[name] = *attr
	}
	if len(entries) != 1 || entries["name"] != attr {
		t.Errorf("entries: %+v", entries)
	}
}

func TestCheckPath(t *testing.T) {
	for _, path := range []string{".", "a", "a/b", "...", "a\nb/\xff", `a\..\b`, strings.Repeat("n", MaxName)} {
		if err := CheckPath(path); err != nil {
			t.Errorf("%q: %v", path, err)
		}
	}
	for _, path := range []string{"", "/", "/a", "a/", "a//b", "..", "a/..", "./a", "a/.", "a\x00",
		strings.Repeat("n", MaxName+1), strings.Repeat("a/", MaxPath) + "a"} {
		if CheckPath(path) == nil {
			t.Errorf("%.40q passed", path)
		}
	}
}

func TestErrnosAreLinuxNumbersOnEverySystem(t *testing.T) {
	wrapped := fmt.Errorf("save: %w", &fs.PathError{Err: syscall.ENOTEMPTY})
	if e := ErrnoOf(wrapped); e != 39 || !errors.Is(e, syscall.ENOTEMPTY) {
		t.Errorf("got %d", e)
	}
	if e := ErrnoOf(errors.New("other")); e != EIO {
		t.Errorf("got %d", e)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add((&Request{OpRename, 1, 2, 3, 4, 5, 6, Now, 8, "from", "to", []byte("data")}).Append(nil))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, stream []byte) {
		body, err := ReadFrame(bytes.NewReader(stream), nil)
		var req Request
		if err != nil || req.Decode(body) != nil {
			return
		}
		if again := req.Append(nil); !bytes.HasPrefix(stream, again) {
			t.Errorf("%+v encodes as %x", req, again)
		}
	})
}
