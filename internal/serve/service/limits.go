package service

import (
	"strings"
	"time"
)

// Limits bound what clients may ask. Running, Use, Connections and Rate are open if they are zero: see LimitsOf.
type Limits struct {
	// Total is the most running sandboxes of all tenants together.
	Total int
	// Running is the most that one tenant may run, and Stored the most paused sandboxes and snapshots that it may have.
	Running, Stored int
	// Timeout is the furthest that a deadline may be.
	Timeout time.Duration
	// Upload is the most bytes that one request may write to a sandbox's files.
	Upload int64

	// Use is the most that one tenant may have of the host.
	Use
	// Connections is the most requests that it may have under way, and Rate the most that it may make in a second.
	Connections, Rate int
	// Images are the server's images that it may use, besides the default.
	Images []string
}

// DefaultLimits are those of a server that is given none.
func DefaultLimits() Limits {
	return Limits{Total: 100, Stored: 100, Timeout: 24 * time.Hour, Upload: 1 << 30}
}

// MaxBody is the most bytes in a request that is not an upload.
const MaxBody = 1 << 20

// maxTable is the most bytes in a sandbox's metadata, and in its variables.
const maxTable = 64 << 10

func checkTable(what string, table map[string]string) error {
	size := 0
	for key, value := range table {
		size += len(key) + len(value) + 2
	}
	if size > maxTable {
		return TooLarge.Errorf("the %s take %d bytes, and the limit is %d", what, size, maxTable)
	}
	return nil
}

// CheckEnv refuses variables that a sandbox cannot have.
func CheckEnv(env map[string]string) error {
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return Invalid.Errorf("%.64q cannot be a variable: its name must not be empty or hold =, and it must hold no NUL", name)
		}
	}
	return checkTable("variables", env)
}

func checkNetwork(n *Network) error {
	if n == nil {
		return nil
	}
	if err := n.Check(); err != nil {
		return Invalid.Errorf("%v", err)
	}
	return nil
}
