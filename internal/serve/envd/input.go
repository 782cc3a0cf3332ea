package envd

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/wire"
)

// An inputEvent is one message of StreamInput. With neither field it only keeps the stream alive.
type inputEvent struct {
	Start *selection
	Data  *selection
}

// streamInput passes on each message before it reads the next, so they arrive in order, and the command sets the pace.
func streamInput(c *call) error {
	var to *selection
	for {
		err := c.receive(func(data []byte) error {
			event, err := inside.Decode[inputEvent](data)
			switch {
			case err != nil:
			case event.Start != nil:
				to = event.Start
				_, err = c.do(to.task(wire.TaskGet))
			case event.Data != nil && to == nil:
				err = service.Invalid.Errorf("the stream must start by naming a command")
			case event.Data != nil:
				event.Data.Process = to.Process
				_, err = sendInput(c, *event.Data)
			}
			return err
		})
		if err == io.EOF { //nolint:errorlint // a wrapped one is a guest's
			return send(c, empty{})
		} else if err != nil {
			return err
		}
	}
}

// receive gives take the next message of a client's stream, or returns io.EOF after the last.
func (c *call) receive(take func([]byte) error) error {
	var envelope [5]byte
	if _, err := io.ReadFull(c.r.Body, envelope[:]); errors.Is(err, io.EOF) {
		return io.EOF
	} else if err != nil {
		return inside.BadBody(err)
	}
	size := binary.BigEndian.Uint32(envelope[1:])
	if envelope[0] != 0 || size > maxMessage {
		return service.Invalid.Errorf("each message must be uncompressed, and at most %d bytes", maxMessage)
	}
	if size > service.MaxBody {
		done, err := service.Bulky(c.ctx)
		if err != nil {
			return err
		}
		defer done()
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(c.r.Body, data); err != nil {
		return inside.BadBody(err)
	}
	return take(data)
}
