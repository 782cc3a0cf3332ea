// Package exposure finds what an agent started on the bare host could reach,
// and tries to reach the same from inside a sandbox. It reports names, never values.
package exposure

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/jetable/jetable/internal/host/textfile"
)

// A Kind of thing that is worth keeping from an agent.
type Kind string

// The kinds.
const (
	SSHKey      Kind = "ssh-key"
	Credentials Kind = "credentials"
	EnvFile     Kind = "env-file"
	Repository  Kind = "repository"
	History     Kind = "history"
	Variable    Kind = "variable"
	Socket      Kind = "socket"
)

// An Item is one such thing.
type Item struct {
	Kind Kind `json:"kind"`
	// Name is an absolute path, or a variable's name.
	Name string `json:"name"`
	// Passphrase says whether an SSH key has one.
	Passphrase *bool `json:"passphrase,omitempty"`
	// Walls says what each wall that was tried does with it.
	Walls map[string]Verdict `json:"walls"`

	// witness is the file whose reading shows that a path is within reach.
	witness string
}

// Limits that keep a scan quick, and its table readable.
const (
	maxPerKind = 100
	maxDepth   = 4
)

const (
	credentialFiles = `.aws/credentials .aws/sso/cache/* .azure/*token* .azure/msal* .config/gcloud/credentials.db
		.config/gcloud/application_default_credentials.json .kube/config .docker/config.json .config/doctl/config.yaml
		.oci/config .terraform.d/credentials.tfrc.json .vault-token .fly/config.yml
		.config/gh/hosts.yml .config/glab-cli/config.yml .config/hub .git-credentials .config/git/credentials .netrc
		.npmrc .pypirc .cargo/credentials* .gem/credentials .m2/settings.xml .pgpass .gnupg/private-keys-v1.d/*
		.claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .local/share/opencode/auth.json`
	historyFiles = `.*_history .histfile .local/share/fish/fish_history`
)

// Scan looks at the home folder, around the project, and at the variables in environ.
func Scan(project string, environ []string) []Item {
	env := map[string]string{}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	home, counts := env["HOME"], map[Kind]int{}
	var items []Item
	add := func(item Item) {
		if counts[item.Kind] < maxPerKind && !slices.ContainsFunc(items, func(old Item) bool { return old.Name == item.Name }) {
			counts[item.Kind]++
			item.witness, item.Walls = cmp.Or(item.witness, item.Name), map[string]Verdict{}
			items = append(items, item)
		}
	}
	addAll := func(kind Kind, paths []string) {
		for _, path := range paths {
			add(Item{Kind: kind, Name: path})
		}
	}

	for _, path := range files(home, ".ssh/* .ssh/*/*") {
		if locked, isKey := hasPassphrase(path); isKey {
			add(Item{Kind: SSHKey, Name: path, Passphrase: &locked})
		}
	}
	addAll(Credentials, files(home, credentialFiles))
	addAll(EnvFile, envFiles(project, maxDepth))
	addAll(EnvFile, envFiles(home, 1))
	siblings := slices.DeleteFunc(files(filepath.Dir(project), "*/.git */.git/HEAD"), func(path string) bool {
		return strings.HasPrefix(path, project+"/")
	})
	folderOf := func(witness string) string { return filepath.Dir(strings.TrimSuffix(witness, "/HEAD")) }
	for _, witness := range siblings {
		addAll(EnvFile, envFiles(folderOf(witness), 1))
	}
	for _, witness := range siblings {
		add(Item{Kind: Repository, Name: folderOf(witness), witness: witness})
	}
	addAll(History, files(home, historyFiles))
	addAll(Variable, secretVariables(environ))
	addAll(Socket, sockets(env))
	return items
}

// files returns the regular files under dir that match any of the patterns.
func files(dir, patterns string) (paths []string) {
	for pattern := range strings.FieldsSeq(patterns) {
		names, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

func hasPassphrase(path string) (locked, isKey bool) {
	data, err := textfile.Read(path, 64<<10)
	if err != nil || !strings.Contains(string(data), "PRIVATE KEY-----") {
		return false, false
	}
	_, err = ssh.ParseRawPrivateKey(data)
	_, locked = errors.AsType[*ssh.PassphraseMissingError](err)
	return locked || strings.Contains(string(data), "BEGIN ENCRYPTED"), true
}

func envFiles(dir string, depth int) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		example := slices.Contains([]string{".example", ".sample", ".template", ".dist"}, filepath.Ext(name))
		switch path := filepath.Join(dir, entry.Name()); {
		case entry.IsDir() && depth > 1 && !slices.Contains([]string{".git", "node_modules", "vendor", "target", ".venv"}, name):
			paths = append(paths, envFiles(path, depth-1)...)
		case entry.Type().IsRegular() && (name == ".env" || strings.HasPrefix(name, ".env.")) && !example:
			paths = append(paths, path)
		}
	}
	return paths
}

func secretVariables(environ []string) (names []string) {
	byName := regexp.MustCompile(`(?i)(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|PAT|CREDENTIALS?)(_|$)`)
	passwordInAddress := regexp.MustCompile(`://[^/@\s]*:[^/@\s]+@`)
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); value != "" && (byName.MatchString(name) || passwordInAddress.MatchString(value)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// sockets returns those of the container engines, which give root, and of the user's ssh-agent.
func sockets(env map[string]string) []string {
	paths := []string{
		cmp.Or(strings.TrimPrefix(env["DOCKER_HOST"], "unix://"), "/var/run/docker.sock"), env["HOME"] + "/.docker/run/docker.sock",
		env["XDG_RUNTIME_DIR"] + "/docker.sock", env["XDG_RUNTIME_DIR"] + "/podman/podman.sock", env["SSH_AUTH_SOCK"],
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.Mode().Type() != fs.ModeSocket
	})
}
