package socket

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestASocketAtALongPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 50))
	must(0, os.Mkdir(dir, 0o700))
	listener := must(Listen(filepath.Join(dir, "socket")))
	defer listener.Close()
	must(0, must(Dial(filepath.Join(dir, "socket"))).Close())

	short, done, err := byLink(dir)
	must(0, err)
	must(0, must(net.Dial("unix", filepath.Join(short, "socket"))).Close())
	done()
	if _, err := os.Lstat(filepath.Dir(short)); !errors.Is(err, fs.ErrNotExist) || len(must(os.ReadDir(dir))) != 1 {
		t.Errorf("the link is left, or took the socket with it: %v", err)
	}
	if _, err := Dial(filepath.Join(dir, "gone", "socket")); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func TestASmallSocketIsWidenedToHoldAFrame(t *testing.T) {
	path := filepath.Join(t.TempDir(), "socket")
	listener := must(Listen(path))
	defer listener.Close()
	conn := must(Dial(path))
	defer conn.Close()
	must(0, conn.SetWriteBuffer(8<<10))
	Widen(conn)
	must(0, conn.SetDeadline(time.Now().Add(time.Minute)))
	if _, err := conn.Write(make([]byte, 64<<10)); err != nil {
		t.Error(err)
	}
}
