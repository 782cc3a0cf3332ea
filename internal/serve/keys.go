package serve

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/settings"
)

const (
	// KeyVariable gives the operator's key, in place of the stored one.
	KeyVariable = "JETABLE_API_KEY"
	// Operator is the tenant of that key.
	Operator = service.Operator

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

// Tenants are those whom a server admits.
type Tenants struct {
	// Keys has each one's name, by key.
	Keys map[string]string
	// Quotas has the limits of those that have their own.
	Quotas map[string]service.Limits
}

func (c Config) readKeysFile() (string, error) {
	if c.KeysFile == "" {
		return "", nil
	}
	data, err := textfile.Read(c.KeysFile, maxKeyFile)
	if err != nil {
		return "", fmt.Errorf("cannot read --keys: %w", err)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("cannot read --keys: %s: %w", c.KeysFile, err)
	}
	return text, nil
}

// parseKeys returns the operator, and the tenants in the text of KeysFile. Each line has a name, a key, and any limits.
func (c Config) parseKeys(text string) (Tenants, error) {
	t := Tenants{map[string]string{c.OperatorKey: Operator}, map[string]service.Limits{}}
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		for j, word := range words {
			if word[0] == '#' && j != 1 { // a key may start so
				words = words[:j]
				break
			}
		}
		if len(words) == 0 {
			continue
		}
		if err := t.add(words, c.Limits); err != nil {
			return Tenants{}, fmt.Errorf("%s:%d: %w", c.KeysFile, i+1, err)
		}
	}
	return t, nil
}

// add quotes no word in its errors, since any may be a key.
func (t Tenants) add(words []string, usual service.Limits) error {
	name, err := settings.ParseName(words[0])
	if err != nil || len(words) < 2 || isLimit(words[1]) {
		return errors.New("write a tenant's name, in letters, digits and dashes, then a space and its key")
	}
	if other, taken := t.Keys[words[1]]; taken && other != name {
		return fmt.Errorf("%s has the same key; give each tenant its own", other)
	}
	t.Keys[words[1]] = name
	limits, own := t.Quotas[name]
	if !own {
		limits = usual
	}
	for _, word := range words[2:] {
		if err := setLimit(&limits, word); err != nil {
			return err
		}
		t.Quotas[name] = limits
	}
	return nil
}

// keysPeriod is how often the file of keys is read.
const keysPeriod = 500 * time.Millisecond

// followKeys gives sandboxes each new content of the file, once that has held still: an editor may be half way through.
func (s *Server) followKeys(ctx context.Context, sandboxes *service.Service) {
	type reading struct{ text, failure string }
	c, taken := s.config, reading{text: s.keysText}
	for last, ticks := taken, time.Tick(keysPeriod); c.KeysFile != ""; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		text, err := c.readKeysFile()
		now, before := reading{text: text}, last
		if err != nil {
			now.failure = err.Error()
		}
		if last = now; now == taken || now != before {
			continue
		}
		var tenants Tenants
		if taken = now; err == nil {
			tenants, err = s.tenantsIn(text)
		}
		if err != nil {
			c.Log.Error("the keys stay as they were", "error", err)
			continue
		}
		sandboxes.SetKeys(tenants.Keys, tenants.Quotas)
		c.Log.Info("keys reloaded", "tenants", len(sandboxes.Tenants()))
	}
}

// tenantsIn also refuses a key that is too short for the server's address.
func (s *Server) tenantsIn(text string) (Tenants, error) {
	t, err := s.config.parseKeys(text)
	for key, tenant := range t.Keys {
		if s.exposed && len(key) < minKey {
			return Tenants{}, fmt.Errorf("the key of %s could be guessed, and other computers can reach %s; use %d characters or more", tenant, s.config.Listen, minKey)
		}
	}
	return t, err
}

// KeyFromEnvironment returns the key in KeyVariable, or "", and keeps it from the processes that this one starts.
func KeyFromEnvironment() string { return takeVariable(KeyVariable) }

// StorageKeysFromEnvironment is the same for the operator's storage key, and those that it replaces.
func StorageKeysFromEnvironment() []string {
	return strings.Fields(takeVariable(service.StorageKeyVariable))
}

func takeVariable(name string) string {
	value := strings.TrimSpace(os.Getenv(name))
	_ = os.Unsetenv(name)
	return value
}
