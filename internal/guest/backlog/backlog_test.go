package backlog

import (
	"bytes"
	"testing"

	"github.com/jetable/jetable/internal/wire"
)

func drain(r *Reader) (all []byte) {
	defer r.Close()
	for chunk, ok := r.Next(); ok; chunk, ok = r.Next() {
		all = append(all, chunk.Data...)
	}
	return all
}

func fill(l *Log) (all []byte) {
	for i := range 5000 {
		data := bytes.Repeat([]byte{byte(i)}, 1+i%300)
		l.Add(wire.Stdout+wire.Kind(i/7%2), data)
		all = append(all, data...)
	}
	l.Close()
	return all
}

func TestReadersMissNothing(t *testing.T) {
	l, read := New(1000), make(chan []byte)
	for range 3 {
		r := l.Reader(false)
		go func() { read <- drain(r) }()
	}
	want := fill(l)
	for range 3 {
		if got := <-read; !bytes.Equal(got, want) {
			t.Errorf("read %d bytes of %d", len(got), len(want))
		}
	}
}

func TestWithoutReadersTheEndIsKept(t *testing.T) {
	l := New(10000)
	l.Reader(true).Close()
	want := fill(l)
	held, dropped := l.Size()
	if got := drain(l.Reader(true)); held > 11000 || len(got) < 5000 || !bytes.Equal(got, want[dropped:]) {
		t.Errorf("holds %d, dropped %d, kept %d of %d", held, dropped, len(got), len(want))
	}
	if got := drain(l.Reader(false)); got != nil {
		t.Errorf("a reader of new output got %d bytes", len(got))
	}
}
