package toolchain

import (
	_ "embed" // for install.sh
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/wire"
)

//go:embed install.sh
var helpers string

const top = "/opt/toolchain"

// Log is where the guest has what mise printed.
const Log = top + "/install.log"

// StatusUnneeded is that of Script when the image has every tool already.
const StatusUnneeded = 86

// Mise returns the npm package in which its makers publish it.
func Mise(arch string) string {
	return "@jdxcode/mise-linux-" + strings.Replace(arch, "amd64", "x64", 1) + "@2026.9.15"
}

// link is the tool's name as a file's.
func (t Tool) link() string { return regexp.MustCompile(`\W`).ReplaceAllString(t.Name, "-") }

// Merge adds tools to others, in place of those of the same name. Languages come first, since the rest are installed with them.
func Merge(tools []Tool, more ...Tool) []Tool {
	for _, t := range more {
		tools = append(slices.DeleteFunc(tools, func(other Tool) bool { return other.Name == t.Name }), t)
	}
	slices.SortFunc(tools, func(a, b Tool) int {
		return strings.Compare(fmt.Sprint(strings.Contains(a.Name, ":"), a.Name), fmt.Sprint(strings.Contains(b.Name, ":"), b.Name))
	})
	return tools
}

// Env returns the variables that put the tools before those on path.
func Env(tools []Tool, path string) (env []string) {
	for _, t := range tools {
		path = top + "/tools/" + t.link() + "/bin:" + path // so a version of npm comes before Node's own
		switch t.Name {
		case "java":
			env = append(env, "JAVA_HOME="+top+"/tools/java")
		case "rust":
			env, path = append(env, "RUSTUP_HOME="+top+"/rustup"), path+":"+wire.Home+"/.cargo/bin"
		case "go":
			path += ":" + wire.Home + "/go/bin"
		}
	}
	return append(env, "PATH="+path)
}

// Script returns what root runs, with Env, given the lines that install Mise. It writes the tools that it could not get to report.
func Script(tools []Tool, fetchMise, report string) string {
	var config struct {
		Tools map[string]map[string]string `toml:"tools"`
	}
	config.Tools = map[string]map[string]string{}
	steps := ""
	for _, t := range tools {
		config.Tools[t.Name] = map[string]string{"version": t.Version}
		maps.Copy(config.Tools[t.Name], t.Options)
		if program, ok := map[string]string{"node": "node", "python": "python3", "npm:npm": "npm", "npm:pnpm": "pnpm"}[t.Name]; t.AnyWillDo {
			steps += printable.Words([]string{"has", t.Name, ""}) + " || "
		} else if ok && len(t.Options) == 0 {
			steps += printable.Words([]string{"has", program, t.Version}) + " || "
		}
		steps += printable.Words([]string{"get", t.link(), t.Name, t.Version}) + "\n"
	}
	text, _ := toml.Marshal(config) // texts alone cannot fail
	env := Env(tools, "$PATH")
	return fmt.Sprintf(`top=%s
fetch_mise() {
%s}
%sprintf %%s %s >mise.toml
%srm -rf "$MISE_CACHE_DIR"
[ -n "$installed$missing" ] || exit %d
[ -n "$installed" ] || exit 1
echo $missing >%s
chown -hR %s: "$top"
# A login shell sets PATH anew.
mkdir -p /etc/profile.d
echo %s >/etc/profile.d/toolchain.sh
`, top, fetchMise, helpers, printable.Word(string(text)), steps, StatusUnneeded, report, wire.User, printable.Word(env[len(env)-1]))
}

// Network returns the rules that let mise download, and the variables that have it use the user's mirrors.
func Network(getenv func(string) string) (rules, env []string) {
	rules = []string{"@github-read"}
	for host := range strings.FieldsSeq(`mise-versions.jdx.dev mise-java.jdx.dev nodejs.org dl.google.com go.dev www.python.org sh.rustup.rs
		static.rust-lang.org cache.ruby-lang.org download.java.net dl.deno.land ziglang.org builds.dotnet.microsoft.com dot.net builds.hex.pm download.swift.org`) {
		rules = append(rules, "GET "+host)
	}
	for _, names := range [][]string{NodeMirrors, {"MISE_GO_DOWNLOAD_MIRROR"}, {"RUSTUP_DIST_SERVER"}, {"RUSTUP_UPDATE_ROOT"}} {
		for _, name := range names {
			// One with a password stays on the host.
			if u, err := url.Parse(getenv(name)); err == nil && u.Host != "" && u.User == nil {
				if names[0] == NodeMirrors[0] { // nvm takes one with no slash, and mise would then drop its last part
					u = u.JoinPath("/")
				}
				rules, env = append(rules, "GET "+u.Host), append(env, names[0]+"="+u.String())
				break
			}
		}
	}
	return rules, env
}

// NodeMirrors are the variables in which a user may name one, first mise's own.
var NodeMirrors = []string{"MISE_NODE_MIRROR_URL", "NVM_NODEJS_ORG_MIRROR", "NODEJS_ORG_MIRROR", "FNM_NODE_DIST_MIRROR"}
