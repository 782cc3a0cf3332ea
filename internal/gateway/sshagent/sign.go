package sshagent

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/jetable/jetable/internal/host/event"
)

const sessionBind = "session-bind@openssh.com"

// A binding is a server's proof that an SSH session is with it.
type binding struct {
	HostKey    []byte
	Session    []byte
	Signature  []byte
	Forwarding bool
}

// bind notes which server the next login is for.
func (c *conversation) bind(body []byte) error {
	var extension struct {
		Name     string
		Contents []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(body, &extension) == nil && extension.Name == reachedClaim && c.permits != nil {
		c.hearClaim(extension.Contents)
		return nil
	} else if extension.Name != sessionBind {
		return errors.ErrUnsupported
	}
	c.bound = nil
	var (
		b         binding
		signature ssh.Signature
	)
	if err := ssh.Unmarshal(extension.Contents, &b); err != nil {
		return err
	}
	c.forwarded = c.forwarded || b.Forwarding
	key, err := ssh.ParsePublicKey(b.HostKey)
	if err == nil {
		err = ssh.Unmarshal(b.Signature, &signature)
	}
	if err == nil {
		err = key.Verify(b.Session, &signature)
	}
	if err != nil {
		return err
	}
	c.bound = &b
	// An agent may have limits of its own for a key, or not know the extension.
	_, _ = c.agent.Extension(sessionBind, ssh.Marshal(b))
	if c.user != nil {
		_, _ = c.user.Extension(sessionBind, ssh.Marshal(b))
	}
	return nil
}

func (c *conversation) sign(body []byte) (*ssh.Signature, error) {
	var request struct {
		Key, Data []byte
		Flags     uint32
	}
	if err := ssh.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	key, err := ssh.ParsePublicKey(request.Key)
	if err != nil {
		return nil, err
	}
	if !c.forwarded && c.isUsers(key) {
		return c.askUser(key, request.Data, agent.SignatureFlags(request.Flags))
	}
	record := event.Signature{Key: fingerprint(key)}
	count := c.requests.Add(1)
	var signature *ssh.Signature
	if err = c.judge(request.Data, &record); c.forwarded {
		err = errors.New("the request comes from a host that the agent was forwarded to")
	} else if !c.grant.has(key) {
		err = errors.New("the key is not granted")
	} else if count > MaxRequests {
		err = fmt.Errorf("the sandbox has asked for %d signatures, which is the limit", MaxRequests)
	} else if err == nil {
		signature, err = c.agent.SignWithFlags(key, request.Data, agent.SignatureFlags(request.Flags))
	}
	if record.Allowed = err == nil; err != nil {
		record.Reason = err.Error()
	}
	if count <= MaxRequests+1 {
		c.events.Record(event.Event{Signature: &record})
	}
	return signature, err
}

// judge says whether data may be signed, and notes in record what it is.
func (c *conversation) judge(data []byte, record *event.Signature) error {
	var message struct {
		Namespace, Reserved, Algorithm string
		Hash                           []byte
	}
	if rest, ok := bytes.CutPrefix(data, []byte("SSHSIG")); ok && ssh.Unmarshal(rest, &message) == nil {
		if record.Purpose = message.Namespace[:min(len(message.Namespace), 80)]; message.Namespace != "git" {
			return errors.New("only messages for git are signed")
		}
		return nil
	}

	const userAuthRequest = 50
	var login struct {
		Session               []byte
		Type                  byte
		User, Service, Method string
		Signed                bool
		Algorithm             string
		Key                   []byte
		HostKey               []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(data, &login) != nil || login.Type != userAuthRequest || login.Service != "ssh-connection" {
		record.Purpose = "unknown"
		return errors.New("it is neither a login nor a message for git")
	}
	record.Purpose = "login"
	b := c.bound
	if b == nil || !bytes.Equal(b.Session, login.Session) {
		return errors.New("the client did not prove which host the login is for; it takes OpenSSH 8.9 or later")
	}
	if len(login.HostKey) > 0 && !bytes.Equal(login.HostKey, withLength(nil, b.HostKey)) {
		return errors.New("the login names another host than the session is with")
	}
	var err error
	record.Host, err = c.knownHost(b.HostKey)
	return err
}

// knownHost returns the host, among those reached, that the user knows by this key.
// The files are read each time, so that the user can mend a refusal at once.
func (c *conversation) knownHost(hostKey []byte) (string, error) {
	key, err := ssh.ParsePublicKey(hostKey)
	if err != nil {
		return "", err
	}
	var files []string
	for _, path := range c.grant.KnownHosts {
		if _, err := os.Stat(path); err == nil {
			files = append(files, path)
		}
	}
	check, err := knownhosts.New(files...)
	if err != nil {
		return "", fmt.Errorf("cannot read known_hosts: %w", err)
	}
	for _, address := range append(c.claimed, c.reached()...) {
		// Like OpenSSH, fall back on the host's key for the usual port. A server could claim any allowed port.
		host, _, _ := net.SplitHostPort(address)
		err := check(address, &net.TCPAddr{}, key)
		if unknown, ok := errors.AsType[*knownhosts.KeyError](err); ok && len(unknown.Want) == 0 && c.permits == nil {
			err = check(net.JoinHostPort(host, "22"), &net.TCPAddr{}, key)
		}
		if err == nil {
			return host, nil
		}
	}
	return "", fmt.Errorf("no allowed host has the key %s in your known_hosts; connect to it once from this computer", ssh.FingerprintSHA256(key))
}
