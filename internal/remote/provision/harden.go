package provision

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jetable/jetable/internal/host/progress"
)

// inbound returns the ports that stay open to other computers, and those in use that do not.
func (p plan) inbound() (open, closed []Port) {
	for _, text := range append([]string{p.facts.one("ssh")}, p.Remote.Inbound...) {
		if port, err := ParsePort(text); err == nil {
			open = append(open, port)
		}
	}
	for _, port := range p.facts.listening() {
		// The admin may come through a VPN. A new login inside its old connection would not show that it is cut off.
		if port.UDP && p.facts.has("tunnel") {
			open = append(open, port)
		} else if !slices.Contains(open, port) {
			closed = append(closed, port)
		}
	}
	return sortPorts(open), closed
}

func (p plan) adminIsRoot() bool { return p.facts.one("root") == "already" }

// hardening describes what harden does.
func (p plan) hardening() []string {
	lines := []string{"install security updates daily", "let SSH take only keys, and refuse root"}
	if p.adminIsRoot() {
		lines[1] = "let SSH take only keys; root keeps its key, since you log in as root (to refuse root, run this as a user with sudo)"
	}
	if open, closed := p.inbound(); p.facts.has("firewall") {
		lines = append(lines, "leave inbound connections to "+p.facts.one("firewall")+", which is on")
	} else {
		lines = append(lines, "drop inbound connections, except to SSH (open ports: "+list(open)+")")
		if len(closed) > 0 {
			lines[2] += "; THIS CLOSES " + list(closed) + ", now in use (--open keeps a port)"
		}
	}
	return append(lines, fmt.Sprintf("log in anew; unless that works within %s, the server undoes the last two by itself", p.RollbackAfter))
}

// harden has the server try the new settings, and keep them only when told to over a new connection.
func (p plan) harden(ctx context.Context, s *session) error {
	values := vars{
		"seconds": strconv.Itoa(int(p.RollbackAfter / time.Second)), "admin": p.facts.one("user"), "client": p.facts.one("client"),
		"root_login": "no", "tcp": "", "udp": "",
	}
	if p.adminIsRoot() {
		values["root_login"] = "prohibit-password"
	}
	if open, _ := p.inbound(); !p.facts.has("firewall") {
		values["tcp"], values["udp"] = list(numbers(open, false)), list(numbers(open, true))
	}
	progress.Say("hardening, on trial")
	_, err := s.do(ctx, task{script: "harden", vars: values})
	var output string
	if err == nil {
		if _, err = s.anew().run(ctx, s.Account, "true", nil, nil); err == nil {
			output, err = s.anew().do(ctx, task{script: "commit"})
		}
		if err != nil {
			err = fmt.Errorf("a new login failed: %w", err)
		}
	}
	if err == nil {
		progress.Say("a new login works, so the hardening stays")
		if parseFacts(output).has("idle") {
			progress.Say("apt's timers are off there, so no updates run; `sudo systemctl enable --now apt-daily.timer apt-daily-upgrade.timer` starts them")
		}
		return nil
	}
	if _, failure := s.do(ctx, task{script: "rollback"}); failure != nil {
		return fmt.Errorf("%w\n%s is out of reach, and undoes the hardening by itself within %s", err, s.Name, p.RollbackAfter)
	}
	return fmt.Errorf("%w\nthe hardening was undone, and the rest is set up; see that your key logs in as %s, then run this again", err, p.facts.one("user"))
}
