package devcontainer

import (
	_ "embed" // for start.sh
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/wire"
)

//go:embed start.sh
var startHelpers string

func line(words ...string) string { return printable.Words(words) + "\n" }

// asUser is a shell's words for running a command as jetable's user.
func (c *Config) asUser(command string) string {
	return `env USER=` + wire.User + ` "$guest" ` + printable.Words([]string{wire.RoleWithin, "/", wire.User, c.workdir()}) + ` "$shell" -ec ` + printable.Word(command) + "\n"
}

const findPrograms = wire.FindProgram + "shell=$(command -v bash || echo /bin/sh) user=" + wire.User + "\n"

// StartScript returns what root runs at each start. What it prints is for the user.
// Unless the machine is setUp, the commands that come after those of the set-up are left out.
func (c *Config) StartScript(setUp bool) string {
	script := findPrograms + startHelpers
	for _, m := range c.allMounts() {
		_, inProject := c.projectPath(m.Target)
		switch {
		case m.Source == m.Target || m.Source == "" && inProject:
		case m.Source == "":
			script += line("own", m.Target)
		case isDockerSocket(m.Source) && !isDockerSocket(m.Target):
			script += line("ln", "-sf", "/var/run/docker.sock", m.Target)
		case !isDockerSocket(m.Source):
			script += line("bind", m.Source, m.Target)
		}
	}
	if len(c.Hosts) > 0 {
		entry := printable.Word("127.0.0.1 " + strings.Join(c.Hosts, " "))
		script += "grep -qxF " + entry + " /etc/hosts || echo " + entry + " >>/etc/hosts\n"
	}
	for _, command := range c.Initialize {
		script += "briefly 120 initializeCommand " + c.asUser(command)
	}
	for _, s := range c.Services {
		for _, path := range []string{"/proc", "/sys", "/dev", "/etc/hosts", "/etc/resolv.conf"} {
			script += line("bind", path, s.Root()+path)
		}
		for _, m := range s.Mounts {
			if m.Source == "" {
				script += line("mkdir", "-p", s.Root()+m.Target)
			} else {
				script += line("bind", m.Source, s.Root()+m.Target)
			}
		}
		script += line("serve", s.Name, s.Root(), strconv.FormatBool(s.Restart))
	}
	for _, command := range c.Entrypoints {
		script += line("briefly", "60", "an entrypoint", "/bin/sh", "-c", command)
	}
	for _, command := range c.Starts {
		if setUp {
			script += "briefly 10 postStartCommand " + c.asUser(command)
		}
	}
	return script + "exit 0\n"
}

// SetupScript returns what root runs once to have the image's own user run Commands.
// If there is no such user, they come back as others, which root runs like any set-up.
func (c *Config) SetupScript() (script string, others []string) {
	if c.User() == "" {
		others = slices.Clone(c.Once())
		for i := range others {
			if c.workdir() != c.Project {
				others[i] = line("cd", c.workdir()) + others[i]
			}
		}
		return "", others
	}
	for _, command := range c.Once() {
		script += findPrograms + c.asUser(command)
	}
	return script, nil
}

// FreeUserID lets a Dockerfile or a feature make a user with the id that jetable's has, which is made again at each boot.
const FreeUserID = `for file in /etc/passwd /etc/group /etc/shadow; do
	others=$(grep -v '^` + wire.User + `:' "$file" || :)
	printf '%s\n' ${others:+"$others"} >"$file"
done
`

// adoptUser gives jetable's user the groups, files and home of $remote, whose name it then gets as an alias.
// A home that holds the project stays where it is.
const adoptUser = `if entry=$(grep "^$remote:" /etc/passwd); then
	home=$(echo "$entry" | cut -d: -f6) old=$(echo "$entry" | cut -d: -f3)
	sed -i "/[:,]$remote\(,[^:]*\)\{0,1\}\$/s/\$/,` + wire.User + `/" /etc/group
	[ "$old" = "$uid" ] || [ "$old" = 0 ] || find / -xdev -user "$old" -exec chown -h "$uid" {} + || :
	case $PWD/:$home in
	"$home"/* | *:` + wire.Home + `) ;;
	*:/home/?*) [ ! -d "$home" ] || { cp -pPR "$home/." ` + wire.Home + ` && rm -rf "$home" && ln -s ` + wire.Home + ` "$home"; } ;;
	esac
fi
`

// InstallScript returns what root runs once, on the built image whose variables are env, and the variables of the result.
// The script is empty if there is nothing to do. A feature that was fetched must be unpacked in its Dir.
func (c *Config) InstallScript(features []Feature, env []string) (script string, result []string) {
	user, remote := c.User(), wire.User
	if user != "" {
		remote, script = user, "uid=$(id -u "+wire.User+")\n"+FreeUserID
	}
	env = slices.Clone(env)
	for _, f := range features {
		own := f.environment(env)
		env = append(env, own...)
		script += line("echo", "installing "+f.Source) + f.script(remote, env)
	}
	if user != "" {
		script += "remote=" + user + "\n" + adoptUser
	}
	return script, env
}
