package proof

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/firewall"
)

// closedPort sends to a port that is not allowed. The same rule refuses the ports of other computers.
func closedPort(ctx context.Context) (string, error) {
	shown := []string{"IPv4"}
	if !firewall.Refused(firewall.Try("127.0.0.1")) {
		return "", errors.New("the account can reach a port that is not allowed, so no sandbox starts; " + again)
	}
	if err := firewall.Try("::1"); err == nil {
		return "", errors.New("the account can reach a port that is not allowed, over IPv6; " + again)
	} else if firewall.Refused(err) {
		shown = append(shown, "IPv6")
	}
	detail := "a port that is not allowed is refused, over " + strings.Join(shown, " and ")

	const script = `echo started; echo >/dev/udp/127.0.0.1/9 && echo sent`
	output, _ := exec.CommandContext(ctx, "unshare", "--map-auto", "--map-root-user", "--setuid=1", "--setgid=1", "bash", "-c", script).Output()
	switch string(output) {
	case "started\n":
		return detail + ", and to subordinate ids", nil
	case "":
		return detail + "; subordinate ids could not be tried", nil
	}
	return "", errors.New("the account can reach a port that is not allowed, with its subordinate ids; " + again)
}

// localPorts tries the one service that is sure to be there: the SSH server that this came through.
func localPorts(ctx context.Context) (string, error) {
	ends := strings.Fields(os.Getenv("SSH_CONNECTION"))
	if len(ends) != 4 {
		return "not tried, since this session is not OpenSSH's", nil
	}
	address := net.JoinHostPort(ends[2], ends[3])
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close()
		return "", fmt.Errorf("the account can reach the server's own services, such as %s; %s", address, again)
	}
	return "the server's own services are refused, such as " + address, nil
}
