package provision

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
)

// facts are the lines "@NAME VALUE" that a script printed. A login shell may print other lines.
type facts map[string][]string

func parseFacts(output string) facts {
	f := facts{}
	for line := range strings.Lines(output) {
		if line, ok := strings.CutPrefix(strings.TrimSpace(line), "@"); ok {
			name, value, _ := strings.Cut(line, " ")
			f[name] = append(f[name], value)
		}
	}
	return f
}

func (f facts) has(name string) bool { return len(f[name]) > 0 }

// one returns a fact as a short line of text.
func (f facts) one(name string) string {
	if !f.has(name) {
		return ""
	}
	return printable.Line(fmt.Sprintf("%.80s", f[name][0]))
}

// survey looks at the server, and changes nothing.
func (s *session) survey(ctx context.Context) (facts, error) {
	all := slices.Concat(needed("amd64", true), needed("arm64", false))
	output, err := s.do(ctx, task{script: "survey", vars: vars{"packages": strings.Join(all, " ")}})
	if err != nil {
		return nil, err
	}
	f := parseFacts(output)
	if format, _ := strconv.Atoi(f.one("format")); format > serverFormat {
		return nil, fmt.Errorf("a newer jetable set up %s; upgrade this one", s.Name)
	}
	switch f.one("root") {
	case "":
		return nil, fmt.Errorf("%s did not run the command, and answered %.300q; log in as a user with a shell", s.Name, strings.TrimSpace(output))
	case "never":
		return nil, fmt.Errorf("%s has no sudo; log in as root, or install it", s.Name)
	}
	return f, nil
}

// checkSystem refuses a server whose packages lack runsc, or a QEMU that is new enough.
func (f facts) checkSystem() error {
	distribution, release, _ := strings.Cut(f.one("distribution"), " ")
	major, _, _ := strings.Cut(release, ".")
	number, err := strconv.Atoi(major)
	oldest, known := map[string]int{"debian": 12, "ubuntu": 24}[distribution]
	switch arch := f.one("arch"); {
	case !known || err == nil && number < oldest: // Debian's testing has no number
		return fmt.Errorf("the server runs %q; use Debian 12, Ubuntu 24.04, or a later one", f.one("system"))
	case arch != "amd64" && arch != "arm64":
		return fmt.Errorf("the server's processor is %q; use amd64 or arm64", arch)
	case !f.has("systemd"):
		return errors.New("the server does not run systemd, which is to load the rules at each boot; use a whole machine, not a container")
	}
	return nil
}

// listening returns the ports that the server offers to other computers, from the lines of ss.
func (f facts) listening() (ports []Port) {
	for _, line := range f["listening"] {
		words := strings.Fields(line)
		if len(words) < 5 {
			continue
		}
		colon := strings.LastIndexByte(words[4], ':')
		host, _, _ := strings.Cut(strings.Trim(words[4][:max(colon, 0)], "[]"), "%")
		address, _ := netip.ParseAddr(strings.TrimSuffix(host, "]"))
		port, err := ParsePort(words[4][colon+1:] + "/" + words[0])
		if dhcp := port.UDP && (port.Number == 68 || port.Number == 546); err == nil && !dhcp && !address.Unmap().IsLoopback() {
			ports = append(ports, port)
		}
	}
	return sortPorts(ports)
}
