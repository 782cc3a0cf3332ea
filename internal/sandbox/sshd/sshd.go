// Package sshd lets the user's ssh reach a sandbox that has no SSH server.
//
// The server is on the host, at the far end of ssh's own ProxyCommand, so it
// listens on no port and needs no key. It turns sessions into commands and
// forwarded ports into connections. The guest never speaks SSH to the user's
// client, and so cannot ask it for an agent, a display or a port.
package sshd

import (
	"context"
	"crypto/ed25519"
	"net"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// Suffix ends the host name of every sandbox.
const Suffix = ".jetable"

// Options returns ssh's settings for a proxy that the command starts, given a host name.
// The host key is new each time: the peer is ssh's own child, and there is nobody to impersonate it.
func Options(proxy []string) []string {
	var words []string
	for _, word := range proxy {
		words = append(words, "'"+strings.NewReplacer("'", `'\''`, "%", "%%").Replace(word)+"'")
	}
	return []string{
		"ProxyCommand " + strings.Join(words, " ") + " '%h'",
		"User " + wire.User,
		"StrictHostKeyChecking no", "UserKnownHostsFile /dev/null", "LogLevel ERROR",
		"ForwardAgent no", "ForwardX11 no",
	}
}

// Serve speaks SSH on conn until the client leaves.
func Serve(ctx context.Context, conn net.Conn, s sandbox.Sandbox) error {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return err
	}
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	server, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return err
	}
	go ssh.DiscardRequests(requests)
	var sessions sync.WaitGroup
	defer sessions.Wait()
	for channel := range channels {
		switch channel.ChannelType() {
		case "session":
			sessions.Go(func() { serveSession(ctx, channel, s, server.User() == "root") })
		case "direct-tcpip":
			go forward(ctx, channel, s)
		default:
			_ = channel.Reject(ssh.UnknownChannelType, "only sessions and TCP ports reach a sandbox")
		}
	}
	return nil
}

func forward(ctx context.Context, opening ssh.NewChannel, s sandbox.Sandbox) {
	var to struct {
		Host     string
		Port     uint32
		From     string
		FromPort uint32
	}
	own := []string{"localhost", "127.0.0.1", "::1", "0.0.0.0", s.Record().Name, s.Record().Name + Suffix}
	if ssh.Unmarshal(opening.ExtraData(), &to) != nil || !slices.Contains(own, strings.ToLower(to.Host)) || to.Port > 65535 {
		_ = opening.Reject(ssh.Prohibited, "only the sandbox's own ports can be forwarded; use localhost")
		return
	}
	conn, err := sandbox.Dial(ctx, s, uint16(to.Port))
	if err != nil {
		_ = opening.Reject(ssh.ConnectionFailed, "nothing listens on that port in the sandbox")
		return
	}
	defer conn.Close()
	if channel, requests, err := opening.Accept(); err == nil {
		go ssh.DiscardRequests(requests)
		wire.Join(channel, conn)
	}
}
