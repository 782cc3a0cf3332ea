package agent

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/settings"
)

func surroundings(wall settings.Wall) string {
	place := "You are in a disposable " + wall.Noun() + ", made by jetable."
	rights := "You have no root and no sudo. Install what you need in your home folder or in /tmp."
	switch {
	case wall.Has(settings.HostFiles):
		place = "You are in a sandbox on the user's computer, made by jetable. You see its programs, read-only, and not the user's home folder."
	case wall.Has(settings.Boots):
		place += " It is not the user's computer."
		rights = "You have passwordless sudo. Install whatever you need, and start services as on any server."
	case wall.Has(settings.Root):
		rights = "You are root. Install whatever you need. There is no systemd and no Docker: start servers by hand."
	}
	return place + "\n\n- " + rights + "\n"
}

// note tells the agent what kind of machine it is on.
func note(s settings.Settings) string {
	var b strings.Builder
	b.WriteString("# This machine\n\n")
	b.WriteString(surroundings(s.Isolation))

	switch {
	case s.Fresh:
		b.WriteString("- You work in a clean clone of the user's repository. Only your commits persist: they become a new branch.\n")
	case s.ReadOnly:
		fmt.Fprintf(&b, "- The project, %s, is shared read-only.\n", s.Project)
	case s.Review:
		fmt.Fprintf(&b, "- Only the project, %s, persists. Your changes reach the user once they have reviewed them.\n", s.Project)
	default:
		fmt.Fprintf(&b, "- Only the project, %s, persists: it is the user's own folder, shared live. Leave your results there.\n", s.Project)
	}
	for _, share := range s.Shares {
		if s.Fresh && share.Path == filepath.Join(s.Project, ".git") { // only there to take the commits
			continue
		}
		how := "shared too, and persists"
		if share.ReadOnly {
			how = "shared read-only"
		}
		fmt.Fprintf(&b, "- %s is %s.\n", share.Path, how)
	}
	if s.Keep {
		b.WriteString("- Everything else lasts only until the user removes this machine.\n")
	} else {
		b.WriteString("- Everything else, installed packages and your home folder included, is gone when the session ends.\n")
	}
	b.WriteString("- Files such as .env are hidden on purpose. Changes to git hooks, git config and tools' settings wait for the user's approval.\n")
	b.WriteString("- Only some hosts can be reached. A refused connection, or a 403 from jetable, means that the host is not allowed: " +
		"do not retry or look for a way round it. Ask the user to allow it, with Ctrl-] in this terminal or with `jetable allow HOST`, which takes effect at once.\n")
	b.WriteString("- `xdg-open URL` offers the user a link to open in their browser, also to a server of yours on localhost.\n")
	b.WriteString("- API keys in the environment are placeholders. They work for their own host, and are worthless anywhere else.\n")
	for _, port := range s.Publish {
		fmt.Fprintf(&b, "- The user can open port %d of this machine.\n", port.Guest)
	}
	for _, port := range s.HostPorts {
		fmt.Fprintf(&b, "- Port %d of the user's computer is at host.jetable.internal:%[1]d.\n", port)
	}
	return b.String()
}
