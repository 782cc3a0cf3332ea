package supervisor

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/gateway/meter"
	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

func (s *supervisor) openGateway() error {
	authority, err := ca.LoadOrCreate(s.spec.Dirs.CA())
	if err != nil {
		return err
	}
	s.gateway, err = gateway.New(gateway.Config{
		Policy: s.spec.Policy, Secrets: s.spec.Secrets, CA: authority, Events: s.events, Sandbox: s.spec.Name,
		Peers: s.peers(), Narrowing: s.spec.narrowing(),
		PricesFile: cmp.Or(s.spec.PricesFile, filepath.Join(s.spec.Dirs.Config, meter.PricesName)), State: s.state.Gateway,
	})
	return err
}

func (s *supervisor) allow(list []string) error {
	rules, err := rule.Expand(list, s.spec.Presets)
	if err != nil {
		return err
	}
	return s.gateway.Allow(rules...)
}

// guestSockets are the unix sockets that the guest relays to the host.
func (s *supervisor) guestSockets() []string {
	if s.spec.SSH == nil {
		return nil
	}
	return []string{sshagent.GuestSocket}
}

// relaySSHAgent serves the guest's ssh-agent socket, if it has one, until the sandbox has ended.
func (s *supervisor) relaySSHAgent() {
	if s.spec.SSH == nil {
		return
	}
	filter := sshagent.New(*s.spec.SSH, s.gateway.Reached, s.events)
	for {
		stream, err := s.machine.Guest.Open(context.Background(), wire.Request{Accept: &wire.Accept{Path: sshagent.GuestSocket}})
		if err == nil {
			go func() { _ = filter.Serve(stream) }() // the guest's client reports the failure
			continue
		}
		select {
		case <-s.life.Done():
			return
		case <-time.After(200 * time.Millisecond):
		}
	}
}
