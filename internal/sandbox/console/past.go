package console

import (
	"os"

	"github.com/jetable/jetable/internal/sandbox/screen"
	"github.com/jetable/jetable/internal/wire"
)

// Past returns what prints a command's past output, without its control sequences on a terminal.
func Past() func(wire.Kind, []byte) error {
	files := map[wire.Kind]*os.File{wire.Stdout: os.Stdout, wire.Stderr: os.Stderr}
	filters := map[wire.Kind]*screen.Plain{}
	for kind, f := range files {
		if isTerminal(f) {
			filters[kind] = screen.NewPlain()
		}
	}
	return func(kind wire.Kind, data []byte) (err error) {
		if filter := filters[kind]; filter != nil {
			data = filter.Filter(data)
		}
		if f := files[kind]; f != nil {
			_, err = f.Write(data)
		}
		return err
	}
}
