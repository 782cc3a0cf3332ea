package listing

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/nofollow"
)

const bufferSize = 128 << 10

// A file may change between its listing and its sending. So each is sent as an
// entry that says what it is by then, followed by that many bytes, and both ends take the sum of those.

// Send sends the content of the wanted files, and returns them as they were sent.
// One that open fails for is Gone. Their bytes are also written to meter.
func Send(w io.Writer, wanted Listing, open func(path string) (*os.File, error), meter io.Writer) (Listing, error) {
	out, sent := bufio.NewWriterSize(w, bufferSize), Listing{}
	for _, e := range wanted.Sorted() {
		file, _ := open(e.Path)
		e, err := sendOne(out, e.Path, file, meter)
		if err != nil {
			return nil, err
		}
		sent[e.Path] = e
	}
	return sent, out.Flush()
}

func sendOne(out io.Writer, path string, file *os.File, meter io.Writer) (Entry, error) {
	var info nofollow.Info
	if file != nil {
		defer file.Close()
		info, _ = nofollow.Stat(file)
	}
	e := Of(path, info)
	if !e.IsFile() {
		e = Entry{Path: path, Mode: Gone}
	}
	return sendContent(out, e, file, meter)
}

// SendContents is Send for files that are wanted by their sums, whatever their paths.
func SendContents(w io.Writer, wanted Listing, versions map[Sum]journal.Version) error {
	out := bufio.NewWriterSize(w, bufferSize)
	for _, e := range wanted.Sorted() {
		from, err := versions[e.Sum].Open()
		if err != nil {
			e, from = Entry{Path: e.Path, Mode: Gone}, content.Bytes(nil)
		}
		_, err = sendContent(out, e, io.NewSectionReader(from, 0, e.Size), io.Discard)
		if _ = from.Close(); err != nil {
			return err
		}
	}
	return out.Flush()
}

func sendContent(out io.Writer, e Entry, file io.Reader, meter io.Writer) (Entry, error) {
	if _, err := out.Write(e.append(nil)); err != nil || !e.Exists() {
		return e, err
	}
	hash := sha256.New()
	_, err := io.CopyN(io.MultiWriter(out, hash, meter), io.MultiReader(file, zeros{}), e.Size)
	e.Sum = Sum(hash.Sum(nil))
	return e, err
}

// zeros make up for what a file loses while it is being sent. The next listing shows that it differs.
type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// ErrTooLarge means that more was sent than there is room for.
var ErrTooLarge = errors.New("the files have grown past the room for them")

// Receive takes what Send sends, up to room bytes, and returns what Send returns.
// For each file it calls store, which calls fill once to have the content written and learn its sum.
func Receive(r *bufio.Reader, wanted Listing, room int64, store func(e Entry, fill func(io.Writer) (Sum, error)) error) (Listing, error) {
	got := Listing{}
	for _, asked := range wanted.Sorted() {
		e, err := readEntry(r)
		switch room -= e.Size; {
		case err != nil:
			return nil, err
		case e.Path != asked.Path || e.Exists() && !e.IsFile():
			return nil, fmt.Errorf("%.200q came in place of the file %.200q", e.Path, asked.Path)
		case room < 0:
			return nil, ErrTooLarge
		case e.Exists():
			e.seen = 0
			err = store(e, func(w io.Writer) (Sum, error) {
				hash := sha256.New()
				_, err := io.CopyN(io.MultiWriter(w, hash), r, e.Size)
				e.Sum = Sum(hash.Sum(nil))
				return e.Sum, err
			})
		}
		if err != nil {
			return nil, err
		}
		got[e.Path] = e
	}
	return got, nil
}
