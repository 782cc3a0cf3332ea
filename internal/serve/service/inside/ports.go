package inside

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/serve/service"
)

// PortsNote holds, as a JSON array, the only ports of a sandbox that may be reached. Without it all may be.
const PortsNote = "ports"

// MaskNote is the host name that a sandbox's ports are told, with ${PORT} for the port. HTTPSNote is as PortsNote, for those that speak TLS.
const (
	MaskNote  = "mask"
	HTTPSNote = "https"
)

// HTTPSPorts returns those of the note.
func HTTPSPorts(s service.Sandbox) (ports []uint16) {
	_ = json.Unmarshal([]byte(s.Notes[HTTPSNote]), &ports) // a note that is absent has none
	return ports
}

// Masked returns the host name that a port is told, or "" if the client's stays.
func Masked(s service.Sandbox, port uint16) string {
	return strings.ReplaceAll(s.Notes[MaskNote], "${PORT}", strconv.Itoa(int(port)))
}

// Ports returns those of the note.
func Ports(s service.Sandbox) (ports []uint16) {
	_ = json.Unmarshal([]byte(s.Notes[PortsNote]), &ports) // a note that is absent has none
	return ports
}

// Exposes reports whether a port may be reached.
func Exposes(s service.Sandbox, port uint16) bool {
	return s.Notes[PortsNote] == "" || slices.Contains(Ports(s), port)
}
