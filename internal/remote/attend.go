package remote

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

// Ports are those of a sandbox that answer on this computer's loopback.
type Ports []*gateway.Published

// Publish opens all of the ports, or none.
func (s *Server) Publish(name string, wanted []gateway.Publish) (open Ports, err error) {
	control := sandbox.Control(func(context.Context) (sandbox.Conn, error) { return s.supervisor(name) })
	dial := func(ctx context.Context, port uint16) (wire.Conn, error) {
		return control.Guest(ctx, wire.Request{Dial: &wire.Dial{Port: port}})
	}
	for _, p := range wanted {
		published, err := gateway.Listen(p, dial)
		if err != nil {
			open.Close()
			return nil, err
		}
		open = append(open, published)
	}
	return open, nil
}

// List says where each is.
func (p Ports) List() (all []gateway.Publish) {
	for _, published := range p {
		all = append(all, published.Publish)
	}
	return all
}

// Close stops listening.
func (p Ports) Close() {
	for _, published := range p {
		_ = published.Close()
	}
}

// Sign lends the task the keys that it was granted, if any, for as long as the connection lasts.
func (t *Task) Sign(s *Server) error {
	if t.SSH == nil {
		return nil
	}
	grant := *t.SSH
	grant.Socket = os.Getenv("SSH_AUTH_SOCK") // of this terminal, hours later
	// The task is read anew each time, since `jetable allow` may have added to it.
	filter := sshagent.NewForServer(grant, func(address string) bool {
		now, err := Of(t.Receipt)
		return err == nil && now.permits(address)
	}, t.Receipt.Witness())
	request := link.Request{Task: t.ID, Agent: true}
	stream, err := s.link.Open(request)
	if err != nil {
		return fmt.Errorf("cannot lend the ssh-agent: %w", s.Explain(err))
	}
	go func() {
		for err := error(nil); err == nil && receiveReply(stream) == nil; stream, err = s.link.Open(request) {
			go func(guest *link.Stream) { _ = filter.Serve(guest) }(stream) // the guest's client reports a failure
			time.Sleep(10 * time.Millisecond)                               // so that a server cannot keep this computer busy
		}
	}()
	return nil
}

// permits reports whether the user's rules name HOST:PORT.
func (t *Task) permits(address string) bool {
	host, portText, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return false
	}
	target := rule.Target{Port: uint16(port)}
	if target.Addr, err = netip.ParseAddr(host); err != nil {
		if target.Name, err = rule.Name(host); err != nil || target.Name != host {
			return false
		}
	}
	allow, allowErr := rule.ParseAll(t.Allow)
	deny, denyErr := rule.ParseAll(t.Deny)
	verdict := rule.Set{Allow: allow, Deny: deny}.Connection(target)
	return allowErr == nil && denyErr == nil && verdict.Allowed && !verdict.PerRequest
}

// Widen notes rules that the user has added to the running sandbox, so that logins to those hosts are signed too.
func (t *Task) Widen(ctx context.Context, rules []string) error {
	return t.edit(ctx, func() error {
		for _, text := range rules {
			if _, err := rule.ParseAll([]string{text}); err == nil && !slices.Contains(t.Allow, text) {
				t.Allow = append(t.Allow, text)
			}
		}
		return nil
	})
}

// restart starts a kept sandbox again, with the secrets that t, its task if there is one here, was first started with.
func (s *Server) restart(name string, t *Task) (found link.Listed, err error) {
	if found, err = Call[link.Listed](s, link.Request{Name: name, Find: &link.Find{}}); err != nil {
		return found, err
	}
	restart := &link.Find{Restart: true, Secrets: map[string]string{}}
	if t != nil && !t.Done && !t.Final && found.Task == t.ID {
		earlier := agent.Earlier{Dirs: s.dirs, Folders: t.Folders, Getenv: os.Getenv}
		for _, name := range t.Secrets {
			if restart.Secrets[name], err = earlier.Secret(name); err != nil {
				return found, err
			}
		}
	}
	return Call[link.Listed](s, link.Request{Name: name, Find: restart})
}

// ports returns those that the task was started with.
func (t *Task) ports() (all []gateway.Publish) {
	for _, p := range t.Publish {
		all = append(all, gateway.Publish(p))
	}
	return all
}
