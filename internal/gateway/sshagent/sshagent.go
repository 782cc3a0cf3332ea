// Package sshagent lets a guest use some keys of the user's ssh-agent, for two
// purposes: to log in to a host that it may reach and that the user knows, and
// to sign for git.
//
// Every message is distrusted. None is passed on as it came: the guest cannot
// add, remove or lock, nor have data of its own choosing signed.
package sshagent

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/jetable/jetable/internal/host/event"
)

const (
	// MaxRequests is how many times a sandbox may ask for a signature. Each is recorded.
	MaxRequests = 50_000
	// maxConnections bounds what the guest can hold open of the user's agent.
	maxConnections = 64
	maxMessage     = 256 << 10 // as in OpenSSH
)

// The messages of the agent protocol that are understood.
const (
	msgFailure    = 5
	msgSuccess    = 6
	msgList       = 11
	msgIdentities = 12
	msgSign       = 13
	msgSignature  = 14
	msgExtension  = 27
)

// A Grant is what a guest may use. It holds nothing secret.
type Grant struct {
	// Socket is the user's agent.
	Socket string `json:"socket"`
	// Keys are the fingerprints of the chosen keys.
	Keys []string `json:"keys"`
	// KnownHosts are files that may not exist.
	KnownHosts []string `json:"known_hosts"`

	// OnServer says that Socket is a folder, with a socket for each attached user that leads to a filter on their computer.
	OnServer bool `json:"on_server,omitempty"`
	// KeyFile, unless empty, is a key that the server keeps, for the hosts in KnownHosts.
	KeyFile string `json:"key_file,omitempty"`
}

// A Filter stands between a guest and the user's agent.
type Filter struct {
	grant    Grant
	reached  func() []string
	permits  func(address string) bool // nil unless the client is a server
	events   event.Sink
	open     atomic.Int64
	requests atomic.Int64
}

// New returns a filter. reached lists, as HOST:PORT, where the gateway has let the guest connect.
func New(grant Grant, reached func() []string, events event.Sink) *Filter {
	return &Filter{grant: grant, reached: reached, events: events}
}

// A conversation is one connection of the guest, with one of its own to the agent.
type conversation struct {
	*Filter
	agent agent.ExtendedAgent
	bound *binding
	// forwarded says that the guest has lent this connection to a host, which may send any binding next.
	forwarded bool
	// user is the way to the user's computer, on a server. claimed is what a server says was reached.
	user    agent.ExtendedAgent
	claimed []string
}

// Serve answers one connection of the guest until it ends, and closes it.
func (f *Filter) Serve(guest io.ReadWriteCloser) error {
	defer guest.Close()
	defer f.open.Add(-1)
	if f.open.Add(1) > maxConnections {
		return errors.New("the guest has too many connections to the ssh-agent")
	}
	c, hangUp, err := f.converse()
	if err != nil {
		return err
	}
	defer hangUp()
	for {
		var size uint32
		if err := binary.Read(guest, binary.BigEndian, &size); err != nil {
			return nil
		}
		if size == 0 || size > maxMessage {
			return fmt.Errorf("the guest sent the ssh-agent a message of %d bytes", size)
		}
		message := make([]byte, size)
		if _, err := io.ReadFull(guest, message); err != nil {
			return nil
		}
		reply, err := c.answer(message[0], message[1:])
		if err != nil {
			reply = []byte{msgFailure}
		}
		if _, err := guest.Write(withLength(nil, reply)); err != nil {
			return nil
		}
	}
}

func (f *Filter) converse() (c *conversation, hangUp func(), err error) {
	if f.grant.OnServer {
		c, hangUp = f.converseOnServer()
		return c, hangUp, nil
	}
	conn, err := net.Dial("unix", f.grant.Socket)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot reach your ssh-agent: %w", err)
	}
	return &conversation{Filter: f, agent: agent.NewClient(conn)}, func() { _ = conn.Close() }, nil
}

func (c *conversation) answer(kind byte, body []byte) ([]byte, error) {
	switch kind {
	case msgList:
		keys, err := c.agent.List()
		users := c.usersKeys() // which that computer has chosen already
		var list []byte
		count := uint32(0)
		for i, key := range append(users, keys...) {
			if i < len(users) || c.grant.has(key) {
				list, count = withLength(withLength(list, key.Blob), []byte(key.Comment)), count+1
			}
		}
		return append(binary.BigEndian.AppendUint32([]byte{msgIdentities}, count), list...), err
	case msgSign:
		signature, err := c.sign(body)
		if err != nil {
			return nil, err
		}
		return withLength([]byte{msgSignature}, ssh.Marshal(signature)), nil
	case msgExtension:
		return []byte{msgSuccess}, c.bind(body)
	}
	return nil, errors.ErrUnsupported
}

func withLength(to, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(to, uint32(len(data))), data...)
}
