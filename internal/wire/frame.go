package wire

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
)

// Limits on what one side makes the other hold in memory.
const (
	MaxRequest = 128 << 20 // Setup carries the user's settings and skills
	MaxReply   = 64 << 10
	MaxFrame   = 64 << 10
)

// A Kind says what a frame carries.
type Kind byte

// The kinds of frame.
const (
	Message Kind = iota // JSON
	Stdin               // empty at the end of input
	Stdout
	Stderr
	Stopped // the command was suspended
	Exit    // one byte: the exit status, or 128 and the signal
)

const headerSize = 5

// WriteFrame writes one frame in one call.
func WriteFrame(w io.Writer, kind Kind, data []byte) error {
	frame := make([]byte, headerSize, headerSize+len(data))
	frame[0] = byte(kind)
	binary.BigEndian.PutUint32(frame[1:], uint32(len(data)))
	_, err := w.Write(append(frame, data...))
	return err
}

// ReadFrame reads one frame of at most limit bytes, and nothing beyond it.
func ReadFrame(r io.Reader, limit int) (Kind, []byte, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if int64(size) > int64(limit) {
		return 0, nil, fmt.Errorf("a message of %d bytes is over the limit of %d", size, limit)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err != nil {
		return 0, nil, err
	}
	return Kind(header[0]), data, nil
}

// Send writes value as a message.
func Send[T any](w io.Writer, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WriteFrame(w, Message, data)
}

// Receive reads a message of at most limit bytes.
func Receive[T any](r io.Reader, limit int) (T, error) {
	var value T
	kind, data, err := ReadFrame(r, limit)
	if err != nil {
		return value, err
	}
	if kind != Message {
		return value, fmt.Errorf("a frame of kind %d came in place of a message", kind)
	}
	return value, json.Unmarshal(data, &value)
}

// Output writes any amount of data to a stream, as frames of Stdout.
type Output struct{ Stream io.Writer }

func (o Output) Write(data []byte) (n int, _ error) {
	for part := range slices.Chunk(data, MaxFrame) {
		if err := WriteFrame(o.Stream, Stdout, part); err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}
