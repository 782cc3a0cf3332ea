package gateway

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// MaxMessageBytes bounds a WebSocket message from a host that has a secret.
const MaxMessageBytes = 32 << 20

var (
	errCompressedSocket = errors.New("the server compresses a WebSocket unasked, so secrets could not be found in it")
	errBadFrame         = errors.New("the server sent a WebSocket frame that is malformed or too large")
)

// messageReader passes on a server's WebSocket frames with each message whole,
// so that nothing hides across two fragments. visit may change it in place.
type messageReader struct {
	source *bufio.Reader
	visit  func(message []byte)

	opcode  byte // of the message being gathered
	message bytes.Buffer
	out     io.Reader
}

func newMessageReader(source io.Reader, visit func([]byte)) *messageReader {
	return &messageReader{source: bufio.NewReader(source), visit: visit, out: bytes.NewReader(nil)}
}

func (r *messageReader) Read(p []byte) (int, error) {
	for {
		if n, _ := r.out.Read(p); n > 0 || len(p) == 0 {
			return n, nil
		}
		if err := r.nextFrame(); err != nil {
			return 0, err
		}
	}
}

func (r *messageReader) nextFrame() error {
	const final, reserved, control, masked = 0x80, 0x70, 0x08, 0x80
	var head [2]byte
	if _, err := io.ReadFull(r.source, head[:]); err != nil {
		return err
	}
	size := uint64(head[1] &^ masked)
	if size >= 126 {
		var long [8]byte
		if _, err := io.ReadFull(r.source, long[6*(127-size):]); err != nil {
			return err
		}
		size = binary.BigEndian.Uint64(long[:])
	}
	if head[0]&reserved != 0 || head[1]&masked != 0 || size > uint64(MaxMessageBytes-r.message.Len()) {
		return errBadFrame
	}

	opcode, payload := head[0]&0x0f, &r.message
	if opcode&control != 0 {
		payload = new(bytes.Buffer) // it may come between fragments
	} else if opcode == 0 {
		opcode = r.opcode
	} else {
		r.opcode = opcode
	}
	if _, err := io.CopyN(payload, r.source, int64(size)); err != nil {
		return err
	}
	if head[0]&final == 0 {
		return nil
	}
	message := payload.Bytes()
	*payload = bytes.Buffer{}
	r.visit(message)

	frame := []byte{final | opcode}
	switch n := len(message); {
	case n < 126:
		frame = append(frame, byte(n))
	case n < 1<<16:
		frame = binary.BigEndian.AppendUint16(append(frame, 126), uint16(n))
	default:
		frame = binary.BigEndian.AppendUint64(append(frame, 127), uint64(n))
	}
	r.out = bytes.NewReader(append(frame, message...))
	return nil
}
