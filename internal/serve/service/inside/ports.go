package inside

import (
	"encoding/json"
	"slices"

	"github.com/jetable/jetable/internal/serve/service"
)

// PortsNote holds, as a JSON array, the only ports of a sandbox that may be reached. Without it all may be.
const PortsNote = "ports"

// Ports returns those of the note.
func Ports(s service.Sandbox) (ports []uint16) {
	_ = json.Unmarshal([]byte(s.Notes[PortsNote]), &ports) // a note that is absent has none
	return ports
}

// Exposes reports whether a port may be reached.
func Exposes(s service.Sandbox, port uint16) bool {
	return s.Notes[PortsNote] == "" || slices.Contains(Ports(s), port)
}
