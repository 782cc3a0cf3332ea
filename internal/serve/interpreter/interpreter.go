// Package interpreter is what E2B's code interpreter SDK talks to: a server in the guest,
// in front of Jupyter kernels. Its files are in guest/, and a template's build installs them.
//
// That server checks nothing, so Guard stands before it. What it answers is a port's answer, as hostile as any.
package interpreter

import (
	"cmp"
	"context"
	"embed"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"regexp"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/wire"
)

// Template is the one that the SDK asks for, and Port where it looks for the server.
const (
	Template = "code-interpreter-v1"
	Port     = 49999
)

const dir = "/opt/jetable-interpreter"

//go:embed guest/*.py guest/*.js
var files embed.FS

//go:embed guest/packages.sh
var packages string

// Install returns the scripts that root runs, in order, in an image of Debian.
func Install() []string {
	script := "# the interpreter's files\nset -e\nmkdir -p " + dir + "\n"
	entries, _ := files.ReadDir("guest") // which is in the program
	for _, entry := range entries {
		text, _ := files.ReadFile("guest/" + entry.Name())
		script += "cat >" + dir + "/" + entry.Name() + " <<'END-OF-FILE'\n" + string(text) + "END-OF-FILE\n"
	}
	for _, language := range []string{"python", "javascript"} {
		spec := "/usr/local/share/jupyter/kernels/jetable-" + language
		script += "mkdir -p " + spec + "\necho '" + `{"argv": ["/usr/bin/python3", "` + dir + "/" + language + `_kernel.py", "-f", "{connection_file}"], ` +
			`"display_name": "` + language + `", "language": "` + language + `"}` + "' >" + spec + "/kernel.json\n"
	}
	return []string{packages, script}
}

func start(b service.Built, option string) wire.Exec {
	command := "exec /usr/bin/python3 " + dir + "/server.py " + option
	return wire.Exec{Args: []string{"/bin/bash", "-l", "-c", command}, User: cmp.Or(b.User, inside.User), Dir: b.Dir, NoInput: true, Chore: true}
}

// Warm is the command that starts the server, and ends when its kernels have loaded what a first call would.
func Warm(b service.Built) wire.Exec { return start(b, "--warm") }

// Revive starts the server of a sandbox that has none running, as after a boot. It reports whether that now listens.
func Revive(ctx context.Context, backend service.Backend, id string) bool {
	s, err := backend.Get(ctx, id)
	if err != nil || !s.Built.Interpreter {
		return false
	}
	handle, err := backend.Open(ctx, id)
	if err != nil {
		return false
	}
	status, err := sandbox.Run(ctx, handle, sandbox.Command{Exec: start(s.Built, "")})
	return err == nil && status == 0
}

// envHeader gives the server the sandbox's variables, which came after it had started.
const envHeader = "Jetable-Env"

// tokenless are the paths for which the SDK sends no token. None runs code.
var tokenless = regexp.MustCompile(`^/(health|contexts(/[\w-]+(/restart)?)?)$`)

// Guard refuses a request for a port that would run code without the sandbox's token, and completes one that has it.
func Guard(r *http.Request, s service.Sandbox, port uint16, token string) error {
	if port != Port || !s.Built.Interpreter || tokenless.MatchString(r.URL.EscapedPath()) {
		return nil
	}
	if !service.Same(token, s.Token) {
		return service.Unauthorized.Errorf("the access token is missing, or is not this sandbox's")
	}
	text, err := json.Marshal(s.Env)
	r.Header.Set(envHeader, base64.StdEncoding.EncodeToString(text))
	return err
}
