package end

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/remote/link"
)

// keyFiles returns where a repository's deploy key is, in OpenSSH's format, and
// the keys of its host. They are among jetable's own files, which no guest sees.
func (e *End) keyFiles(repository string) (key, knownHosts string) {
	key = filepath.Join(e.dirs.State, "deploy-keys", disk.NameFor(repository))
	return key, key + ".known_hosts"
}

func readPublicKey(path string) (ssh.PublicKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return signer.PublicKey(), nil
}

// deployKey returns the public half of a key that never leaves this computer.
func (e *End) deployKey(k link.Key) (string, error) {
	keyFile, hostsFile := e.keyFiles(k.Repository)
	lock, err := disk.Lock(context.Background(), filepath.Join(filepath.Dir(keyFile), "lock"), nil)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(keyFile); errors.Is(err, fs.ErrNotExist) && k.Remove {
		return "", fmt.Errorf("there is no deploy key for %s", k.Repository)
	} else if errors.Is(err, fs.ErrNotExist) {
		if err := makeKey(keyFile, k.Repository); err != nil {
			return "", err
		}
	}
	public, err := readPublicKey(keyFile)
	if err != nil {
		return "", err
	}
	if k.Remove {
		err = errors.Join(os.Remove(keyFile), os.RemoveAll(hostsFile))
	} else {
		err = disk.WriteFile(hostsFile, []byte(k.KnownHosts), 0o600)
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public))), err
}

func makeKey(path, comment string) error {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(private, comment)
	if err != nil {
		return err
	}
	return errors.Join(disk.WriteFile(path, pem.EncodeToMemory(block), 0o600), disk.Sync(path))
}

func (e *End) grantDeployKey(grant *sshagent.Grant, repository string) error {
	keyFile, hostsFile := e.keyFiles(repository)
	public, err := readPublicKey(keyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no deploy key for %s; `jetable remote key` makes one", repository)
	} else if err != nil {
		return err
	}
	grant.KeyFile, grant.Keys, grant.KnownHosts = keyFile, []string{ssh.FingerprintSHA256(public)}, []string{hostsFile}
	return nil
}
