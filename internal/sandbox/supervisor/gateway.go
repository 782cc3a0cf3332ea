package supervisor

import (
	"cmp"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/bridge"
	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/gateway/meter"
	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

func (in *instance) openGateway() error {
	authority, err := ca.LoadOrCreate(in.spec.Dirs.CA())
	if err != nil {
		return err
	}
	in.advice.Sink, in.advice.quiet = in.events, in.spec.Quiet
	in.gateway, err = gateway.New(gateway.Config{
		Policy: in.spec.Policy, Secrets: in.spec.Secrets, Login: in.spec.Login, CA: authority, Events: &in.advice, Sandbox: in.spec.Name,
		CacheDir: in.spec.Dirs.Packages(), Peers: in.peers(), Narrowing: in.spec.narrowing(),
		PricesFile: cmp.Or(in.spec.PricesFile, filepath.Join(in.spec.Dirs.Config, meter.PricesName)), State: in.state.Gateway,
	})
	return err
}

func (in *instance) allow(list []string) error {
	rules, err := rule.Expand(list, in.spec.Presets)
	if err != nil {
		return err
	}
	return in.gateway.Allow(rules...)
}

// guestSockets are the unix sockets that the guest relays to the host.
func (in *instance) guestSockets() (paths []string) {
	if in.spec.SSH != nil {
		paths = append(paths, sshagent.GuestSocket)
	}
	if in.takesHints() {
		paths = append(paths, wire.TurnSocket)
	}
	for _, server := range in.spec.Bridges {
		paths = append(paths, wire.BridgeSocket(server.Name))
	}
	return paths
}

// openBridges serves the sockets of the MCP servers on this computer, until the instance has ended.
func (in *instance) openBridges() {
	recorded := new(atomic.Int64)
	for _, server := range in.spec.Bridges {
		b := &bridge.Bridge{Server: server, Events: in.events, Recorded: recorded}
		in.bridged.Go(func() {
			in.acceptEach(wire.BridgeSocket(b.Name), func(stream wire.Stream) { in.bridged.Go(func() { b.Serve(in.life, stream) }) })
		})
	}
}

// relaySSHAgent serves the guest's ssh-agent socket, if it has one, until the sandbox has ended.
func (in *instance) relaySSHAgent() {
	if in.spec.SSH == nil {
		return
	}
	filter := sshagent.New(*in.spec.SSH, in.gateway.Reached, in.events)
	in.acceptEach(sshagent.GuestSocket, func(stream wire.Stream) {
		go func() { _ = filter.Serve(stream) }() // the guest's client reports the failure
	})
}

// acceptEach calls serve for each connection to one of guestSockets, until the instance has ended.
func (in *instance) acceptEach(path string, serve func(wire.Stream)) {
	for {
		stream, err := in.machine.Guest.Open(in.life, wire.Request{Accept: &wire.Accept{Path: path}})
		if err == nil {
			serve(stream)
			continue
		}
		select {
		case <-in.life.Done():
			return
		case <-time.After(200 * time.Millisecond):
		}
	}
}
