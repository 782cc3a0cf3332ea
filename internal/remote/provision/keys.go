package provision

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/textfile"
)

// ReadKeys returns the lines of a file of public keys.
func ReadKeys(path string) ([]string, error) {
	data, err := textfile.Read(path, 1<<20)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if strings.Contains(text, "PRIVATE KEY") {
		return nil, fmt.Errorf("%s is a private key, which is never copied; give the public one, such as %[1]s.pub", path)
	}
	lines, _ := usableKeys(strings.Split(text, "\n"))
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s holds no public key; give a file such as ~/.ssh/id_ed25519.pub", path)
	}
	return lines, nil
}

// usableKeys picks the lines of authorized_keys that give a shell, and names
// them. They keep their limits, such as from=. One that is tied to a command is left out.
func usableKeys(all []string) (lines, names []string) {
	for _, line := range all {
		key, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil || slices.ContainsFunc(options, func(o string) bool { return strings.HasPrefix(strings.ToLower(o), "command=") }) {
			continue
		}
		lines = append(lines, strings.TrimSpace(line))
		names = append(names, strings.TrimSpace(printable.Line(fmt.Sprintf("%s %.60s", ssh.FingerprintSHA256(key), comment))))
	}
	return lines, names
}
