// Package firewall tells whether the rules hold that `remote setup` gave a server's account.
//
// It asks the kernel, by trying what the rules refuse, and believes no file or service
// that says that they were loaded. It sends nothing to another computer.
package firewall

import (
	"errors"
	"fmt"
	"net"
	"os/user"
	"syscall"
)

// Description marks the account in /etc/passwd, which is there even at a boot that has lost /var or /usr/local.
const Description = "jetable sandboxes"

// Check fails if this process is that account's, and its rules are not loaded.
func Check() error {
	me, err := user.Current()
	if err != nil || me.Name != Description || Refused(Try("127.0.0.1")) {
		return nil //nolint:nilerr // a user whom the system does not know is not the account
	}
	return fmt.Errorf("the firewall of the account %s is not loaded, so no sandbox starts; on the server, `sudo journalctl -u jetable-rules` says why, "+
		"and `sudo systemctl restart jetable-rules` loads it; or run `jetable remote setup` for this server again", me.Username)
}

// Try sends to a port of a loopback address that the rules do not allow. It uses UDP,
// for which the kernel tells a rule from a port where nobody listens.
func Try(loopback string) error {
	conn, err := net.Dial("udp", net.JoinHostPort(loopback, "9"))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write([]byte("\n"))
	return err
}

// Refused reports whether Try failed because of a rule.
func Refused(err error) bool { return errors.Is(err, syscall.EPERM) }
