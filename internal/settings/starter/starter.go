// Package starter writes a first jetable.toml from what a project holds.
//
// The project may be a stranger's. So what would widen a sandbox is written as a comment, and the file needs no trust.
package starter

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/textfile"
)

// A kind of project is known by one of its files.
type kind struct {
	marks, check string
	// packages are Debian's, and built the folders of its output, which is for one platform.
	packages, built string
}

var kinds = []kind{
	{"go.mod", "go test ./...", "golang-go", ""},
	{"Cargo.toml", "cargo test", "cargo", "target"},
	{"pyproject.toml requirements.txt setup.py", "python -m pytest", "", ""},
	{"Gemfile", "bundle exec rake", "ruby-full bundler", ""},
	{"pom.xml", "mvn -q test", "maven default-jdk-headless", ""},
	{"build.gradle build.gradle.kts", "./gradlew test", "default-jdk-headless", ""},
	{"composer.json", "composer test", "composer", ""},
	{"mix.exs", "mix test", "elixir", "_build"},
	{"CMakeLists.txt", "", "cmake", ""},
}

// servers are the programs that a project's scripts start, with their ports.
var servers = [][2]string{{"vite", "5173"}, {"next", "3000"}, {"nuxt", "3000"}, {"astro", "4321"}, {"react-scripts", "3000"}, {"ng serve", "4200"}}

type project struct {
	dir                     string
	check, port             string
	packages, built, secret []string
}

func (p *project) has(name string) bool { return hostpath.Exists(filepath.Join(p.dir, name)) }

func (p *project) read(name string) string {
	data, _ := textfile.Read(filepath.Join(p.dir, name), 1<<20)
	text, _ := textfile.Decode(data)
	return text
}

// Text returns the file for the project in dir.
func Text(dir string) string {
	p := &project{dir: dir}
	for _, k := range kinds {
		if slices.ContainsFunc(strings.Fields(k.marks), p.has) {
			p.packages, p.built = append(p.packages, strings.Fields(k.packages)...), append(p.built, strings.Fields(k.built)...)
			if p.check == "" {
				p.check = k.check
			}
		}
	}
	p.readScripts()
	if strings.Contains("\n"+p.read("Makefile"), "\ntest:") {
		p.check = "make test"
	}
	p.findSecrets()
	if p.has(".devcontainer") || p.has(".devcontainer.json") { // which has its own
		p.packages = nil
	}

	var b strings.Builder
	b.WriteString("# jetable's settings for this project. `jetable help commands` lists the others.\n")
	list := func(why, key string, items []string) {
		var quoted []string
		for _, item := range slices.Compact(slices.Sorted(slices.Values(items))) {
			quoted = append(quoted, strconv.Quote(item))
		}
		if len(items) > 0 {
			fmt.Fprintf(&b, "\n# %s\n%s = [%s]\n", why, key, strings.Join(quoted, ", "))
		}
	}
	list("Installed in the machine, once.", "packages", p.packages)
	list("The machine has its own, so that yours go on working.", "guest-only", p.built)
	list("These look like credentials. Files such as .env are hidden anyway.", "hide", p.secret)
	if p.check != "" {
		fmt.Fprintf(&b, "\n# A job is done when this passes.\ncheck = %q\n", p.check)
	}
	b.WriteString("\n# These widen the sandbox, and so need `jetable trust`.\n# allow = [\"docs.example.com\"]\n")
	if p.port != "" {
		fmt.Fprintf(&b, "# publish = [%s]\n", p.port)
	}
	return b.String()
}

func (p *project) readScripts() {
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(p.read("package.json")), &manifest) // a broken one suggests nothing
	if test := manifest.Scripts["test"]; test != "" && !strings.Contains(test, "no test specified") {
		p.check = "npm test"
		for lock, check := range map[string]string{"pnpm-lock.yaml": "npx pnpm test", "yarn.lock": "npx yarn test"} {
			if p.has(lock) && !p.has("package-lock.json") && p.check != "npx pnpm test" {
				p.check = check
			}
		}
	}
	for _, server := range servers {
		if p.port == "" && strings.HasPrefix(manifest.Scripts["dev"]+manifest.Scripts["start"], server[0]) {
			p.port = server[1]
		}
	}
}

// findSecrets looks near the top for the usual names.
func (p *project) findSecrets() {
	patterns := strings.Fields("secrets .secrets credentials.json service-account*.json *.tfstate *.tfvars *.p12 *.pfx master.key id_rsa id_ed25519")
	for _, pattern := range patterns {
		for _, dir := range []string{"", "*/"} {
			matches, _ := fs.Glob(os.DirFS(p.dir), dir+pattern)
			switch {
			case len(matches) == 0:
			case !strings.Contains(pattern, "secrets"):
				p.secret = append(p.secret, pattern)
			case dir == "": // further down it is more often code
				p.secret = append(p.secret, "/"+pattern)
			}
		}
	}
}
