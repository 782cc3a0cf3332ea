package remote

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/share"
)

// A Repository is one that git reaches over SSH.
type Repository struct{ Host, Port, Path string }

// Address is HOST:PORT.
func (r Repository) Address() string { return net.JoinHostPort(r.Host, r.Port) }

// String is the same for each way of writing the repository's URL.
func (r Repository) String() string { return r.Address() + "/" + r.Path }

// ParseRepository reads ssh://[USER@]HOST[:PORT]/PATH or [USER@]HOST:PATH.
func ParseRepository(text string) (r Repository, err error) {
	text = strings.TrimSpace(text)
	if u, err := url.Parse(text); err == nil && strings.Contains(text, "://") {
		if strings.Contains(u.Scheme, "ssh") {
			r = Repository{u.Hostname(), u.Port(), u.Path}
		}
		text = u.Redacted()
	} else if host, path, ok := strings.Cut(text, ":"); ok && !strings.Contains(host, "/") {
		r = Repository{Host: host[strings.LastIndex(host, "@")+1:], Path: path}
	}
	r.Host, r.Port, r.Path = strings.ToLower(r.Host), cmp.Or(r.Port, "22"), strings.TrimSuffix(strings.Trim(r.Path, "/"), ".git")
	if _, err := rule.Parse(r.Address()); err != nil || r.Path == "" || strings.ContainsAny(r.Address(), "*/ ") {
		return r, fmt.Errorf("%.200q is not a repository that git reaches over SSH, such as git@example.com:team/app.git", text)
	}
	return r, nil
}

// Origin returns the repository that the project pushes to.
func Origin(project string) (Repository, error) {
	gitDir := filepath.Join(project, ".git")
	if linked, _ := share.GitFolders(share.Folder{Host: project}); len(linked) > 0 {
		gitDir = linked[0].Host
	}
	text, _ := textfile.Read(filepath.Join(gitDir, "config"), 1<<20)
	urls := map[string]string{}
	pathrule.VisitGitConfig(text, func(section, subsection, key, value string) {
		if section == "remote" && subsection == "origin" {
			urls[key] = cmp.Or(urls[key], value)
		}
	})
	address := cmp.Or(urls["pushurl"], urls["url"])
	if address == "" {
		return Repository{}, fmt.Errorf("a deploy key is for a repository's origin, and %s has none; add one with `git remote add origin URL`", project)
	}
	r, err := ParseRepository(address)
	if err != nil {
		err = fmt.Errorf("cannot use a deploy key for origin: %w; set one with `git remote set-url --push origin URL`", err)
	}
	return r, err
}

// KnownHosts returns the keys by which the user knows the repository's host, as a file of them.
func (r Repository) KnownHosts() (string, error) {
	var files []string
	for _, path := range []string{filepath.Join(os.Getenv("HOME"), ".ssh", "known_hosts"), "/etc/ssh/ssh_known_hosts"} {
		if _, err := os.Stat(path); err == nil {
			files = append(files, path)
		}
	}
	check, err := knownhosts.New(files...)
	if err != nil {
		return "", fmt.Errorf("cannot read known_hosts: %w", err)
	}
	nobodys, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // the refusal lists the right ones
	for _, address := range []string{r.Address(), net.JoinHostPort(r.Host, "22")} {
		if refusal, ok := errors.AsType[*knownhosts.KeyError](check(address, &net.TCPAddr{}, nobodys)); ok && len(refusal.Want) > 0 {
			var lines strings.Builder
			for _, known := range refusal.Want {
				lines.WriteString(knownhosts.Line([]string{r.Address()}, known.Key) + "\n")
			}
			return lines.String(), nil
		}
	}
	return "", fmt.Errorf("%s is not in your known_hosts; connect to it once from this computer, as with `git fetch`", r.Host)
}

// deployKey returns the public half of the server's key for a repository, as a line of authorized_keys.
func (s *Server) deployKey(key link.Key) (string, error) {
	text, err := Call[string](s, link.Request{Key: &key})
	if err != nil {
		return "", err
	}
	public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	if err != nil {
		return "", fmt.Errorf("%s did not answer with a public key: %w", s.Name, err)
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public))) + " jetable@" + s.Name, nil
}

// DeployKey returns the public half of the server's key for a repository, which is made, or else removed.
func DeployKey(ctx context.Context, user sandbox.User, server string, r Repository, remove bool) (public string, err error) {
	key := link.Key{Repository: r.String(), Remove: remove}
	if !remove {
		if key.KnownHosts, err = r.KnownHosts(); err != nil {
			return "", err
		}
	}
	h := &Host{User: user, name: server}
	defer h.Close()
	return ask(ctx, h, func(s *Server) (string, error) { return s.deployKey(key) })
}
