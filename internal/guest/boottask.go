//go:build linux

package guest

import (
	"encoding/json"
	"log"
	"os"

	"github.com/jetable/jetable/internal/wire"
)

// startBootTask fails no boot: the machine is of use without it.
func (d *daemon) startBootTask() {
	text, err := os.ReadFile(wire.BootTask)
	if err != nil {
		return
	}
	var t wire.Task
	if err = json.Unmarshal(text, &t); err == nil {
		t.Follow = ""
		_, err = d.task(t)
	}
	if err != nil {
		log.Print("cannot start ", wire.BootTask, ": ", err)
	}
}
