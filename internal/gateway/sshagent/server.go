package sshagent

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/host/socket"
)

// A sandbox on a server has two filters. The server's judges the key that the
// server keeps, and passes on what concerns the user's keys. The user's own
// judges those, and distrusts the server as much as the guest.

// reachedClaim is the extension with which a server lists where its guest has connected, one a line.
const reachedClaim = "reached@jetable"

const maxClaims = 1000

// NewForServer returns the filter on the user's computer. It signs a login only
// to a HOST:PORT that permits accepts, whatever the server says was reached.
func NewForServer(grant Grant, permits func(address string) bool, events event.Sink) *Filter {
	return &Filter{grant: grant, reached: func() []string { return nil }, permits: permits, events: events}
}

func (c *conversation) hearClaim(lines []byte) {
	claimed := strings.SplitN(string(lines), "\n", maxClaims+1)
	c.claimed = slices.DeleteFunc(claimed[:min(len(claimed), maxClaims)], func(address string) bool { return !c.permits(address) })
}

func (f *Filter) converseOnServer() (c *conversation, hangUp func()) {
	c = &conversation{Filter: f, agent: agent.NewKeyring().(agent.ExtendedAgent)}
	if f.grant.KeyFile != "" {
		// A key that was removed meanwhile is no longer offered.
		text, _ := os.ReadFile(f.grant.KeyFile)
		if key, err := ssh.ParseRawPrivateKey(text); err == nil {
			_ = c.agent.Add(agent.AddedKey{PrivateKey: key, Comment: "deploy key"})
		}
	}
	sockets, _ := os.ReadDir(f.grant.Socket)
	for _, entry := range slices.Backward(sockets) { // the latest to attach, of those who still are
		path := filepath.Join(f.grant.Socket, entry.Name())
		if conn, err := socket.Dial(path); err == nil {
			c.user = agent.NewClient(conn)
			return c, func() { _ = conn.Close() }
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path)
		}
	}
	return c, func() {}
}

// usersKeys returns the keys that the user's computer offers, if this is a server and that is attached.
func (c *conversation) usersKeys() (keys []*agent.Key) {
	if c.user != nil {
		keys, _ = c.user.List()
	}
	return keys
}

func (c *conversation) isUsers(key ssh.PublicKey) bool {
	if c.user == nil {
		return false
	}
	own, _ := c.agent.List()
	return !slices.ContainsFunc(own, func(k *agent.Key) bool { return fingerprint(k) == fingerprint(key) })
}

func (c *conversation) askUser(key ssh.PublicKey, data []byte, flags agent.SignatureFlags) (*ssh.Signature, error) {
	reached := c.reached()
	_, _ = c.user.Extension(reachedClaim, []byte(strings.Join(reached[max(0, len(reached)-maxClaims):], "\n")))
	return c.user.SignWithFlags(key, data, flags)
}

// Listen adds a socket to the folder of a server's Grant, for the user who has just attached.
func Listen(dir string) (*net.UnixListener, error) {
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return socket.Listen(filepath.Join(dir, strconv.FormatInt(time.Now().UnixNano(), 10)))
}
