package menu

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// patience is how long the menu waits for a guest.
const patience = 10 * time.Second

func (v visit) allow(refused []string) string {
	if len(refused) == 0 {
		return "Nothing has been refused that a rule could allow."
	}
	i := v.choose("Allow which?", refused)
	if i < 0 {
		return ""
	}
	rule, title := refused[i], "Let the sandbox reach this?"
	if strings.Contains(rule, wire.HostName) {
		title = "Let the sandbox reach this port of your own computer?"
	}
	key := v.ask(title, "  "+rule, "  o  once: for this sandbox", "  p  for this project: keep it in "+settings.ProjectFile)
	if key == 0 {
		return tooSmall
	} else if key != 'o' && key != 'p' {
		return ""
	}
	allower, err := sandbox.As[sandbox.Allower](v.sandbox, "allow more to")
	if err == nil {
		err = allower.Allow(v.ctx, []string{rule})
	}
	if err != nil {
		return err.Error()
	}
	if v.pending.remove(&v.pending.refused, rule); key == 'p' {
		if _, err := settings.SaveAllow(v.dirs, v.sandbox.Record().Project, []string{rule}); err != nil {
			return "It is allowed for this sandbox, and was not saved: " + err.Error()
		}
	}
	return v.leave("allowed " + rule + "; it can try again")
}

func (v visit) publish() string {
	v.Show("Looking for ports…")
	ctx, cancel := context.WithTimeout(v.ctx, patience)
	defer cancel()
	tables := &bounded{}
	if _, err := sandbox.Run(ctx, v.sandbox, sandbox.Command{Exec: wire.Exec{Args: []string{"cat", "/proc/net/tcp", "/proc/net/tcp6"}, Chore: true}, Stdout: tables}); err != nil {
		return "The sandbox does not say which ports are listening: " + err.Error()
	}
	ports := listening(tables.String())
	if len(ports) == 0 {
		return "Nothing is listening in the sandbox."
	}
	var lines []string
	for _, port := range ports {
		lines = append(lines, fmt.Sprint("port ", port))
	}
	i := v.choose("Publish which on this computer's localhost?", lines)
	if i < 0 || len(ports) == 1 && v.ask("Publish it on this computer's localhost?", "  "+lines[0], "  p  publish") != 'p' {
		return ""
	}
	port, _, err := v.forward(ports[i], true)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("Port %d is at http://localhost:%d", ports[i], port)
}

// forward publishes a port under its own number, or if that is taken and any will do, under another. fresh says that it was not published before.
func (v visit) forward(guest uint16, anyPort bool) (host uint16, fresh bool, err error) {
	publisher, err := sandbox.As[sandbox.Publisher](v.sandbox, "publish the ports of")
	if err != nil {
		return 0, false, err
	}
	changes := []sandbox.Ports{{}, {Add: []gateway.Publish{{Host: guest, Guest: guest}}}}
	if anyPort {
		changes = append(changes, sandbox.Ports{Add: []gateway.Publish{{Guest: guest}}})
	}
	for _, change := range changes {
		var all []gateway.Publish
		all, err = publisher.Publish(v.ctx, change)
		if i := slices.IndexFunc(all, func(p gateway.Publish) bool { return p.Guest == guest && (anyPort || p.Host == guest) }); i >= 0 {
			return all[i].Host, change.Add != nil, nil
		}
	}
	return 0, false, err
}

// listening reads the kernel's tables of sockets, as the guest tells them.
func listening(tables string) (ports []uint16) {
	const state = "0A"
	for line := range strings.Lines(tables) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[3] == state {
			_, hex, _ := strings.Cut(fields[1], ":")
			if port, err := strconv.ParseUint(hex, 16, 16); err == nil && port > 0 {
				ports = append(ports, uint16(port))
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// bounded keeps the first of what a guest prints.
type bounded struct{ bytes.Buffer }

func (b *bounded) Write(data []byte) (int, error) {
	b.Buffer.Write(data[:min(len(data), max(0, 1<<20-b.Len()))])
	return len(data), nil
}
