package serve

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/settings"
)

const (
	// KeyVariable gives the operator's key, in place of the stored one.
	KeyVariable = "JETABLE_API_KEY"
	// Operator is the tenant of that key, and the only one that may read the metrics.
	Operator = "operator"

	minKey     = 16
	maxKeyFile = 1 << 20
)

type storedKey struct {
	Version int    `json:"version"`
	Key     string `json:"key"`
}

// StoredKey returns the key in the file at path, which it makes the first time.
func StoredKey(path string) (string, error) {
	stored, err := disk.ReadJSON[storedKey](path, 1)
	if errors.Is(err, fs.ErrNotExist) {
		random := make([]byte, 20)
		rand.Read(random)
		stored = storedKey{1, fmt.Sprintf("e2b_%x", random)} // some versions of E2B's SDK take no other form
		err = disk.WriteJSON(path, stored)
	}
	if err == nil && stored.Key == "" {
		err = fmt.Errorf("%s holds no key; remove it, and a new one is made", path)
	}
	return stored.Key, err
}

// Keys returns each tenant's name by key: the operator's, and those in the file
// at path unless that is empty. Each line of the file has a name and a key.
func Keys(operatorKey, path string) (map[string]string, error) {
	keys := map[string]string{operatorKey: Operator}
	if path == "" {
		return keys, nil
	}
	data, err := textfile.Read(path, maxKeyFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read --keys: %w", err)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read --keys: %s: %w", path, err)
	}
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		// No message quotes the line, which may be all key.
		name, err := settings.ParseName(words[0])
		if err != nil || len(words) < 2 || len(words) > 2 && !strings.HasPrefix(words[2], "#") {
			return nil, fmt.Errorf("%s:%d: write a tenant's name, in letters, digits and dashes, then a space and its key", path, i+1)
		}
		if other, taken := keys[words[1]]; taken && other != name {
			return nil, fmt.Errorf("%s:%d: %s has the same key; give each tenant its own", path, i+1, other)
		}
		keys[words[1]] = name
	}
	return keys, nil
}

// KeyFromEnvironment returns the key in KeyVariable, or "", and keeps it from the processes that this one starts.
func KeyFromEnvironment() string {
	key := strings.TrimSpace(os.Getenv(KeyVariable))
	_ = os.Unsetenv(KeyVariable)
	return key
}
