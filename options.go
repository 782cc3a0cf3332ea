package jetable

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/settings"
)

// Options describe a sandbox. They apply on top of the user's config.toml and the project's
// jetable.toml, as a command line does. A field that is zero leaves the setting as those have it.
type Options struct {
	// Project is the folder that the sandbox sees, and where its commands start. If it is empty, it sees none.
	Project string
	// Flags are those of `jetable run`, such as "--allow=example.com", "--memory=2G" or "--keep". They come after the fields below.
	Flags []string

	// On is the name of a server, which gets a copy of Project, or "local".
	On string
	// Name, Image and Isolation are as the flags of those names.
	Name, Image, Isolation string
	CPUs                   int
	// Memory and Disk are in MiB.
	Memory, Disk int
	// Timeout ends the sandbox after this long.
	Timeout time.Duration
	// Keep leaves its disk when it stops, and Detach lets it outlive this process.
	Keep, Detach bool
	// ReadOnly refuses its writes to your folders, and Review holds them until Apply.
	ReadOnly, Review bool
	// Offline takes away the hosts that it reaches by default, and Allow adds some.
	Offline bool
	Allow   []string
	// Env holds VAR=VALUE, and Secrets VAR@HOST: a variable whose value only that host gets to see.
	Env, Secrets []string
}

// args spells the options as flags, so that they mean what those do.
func (o Options) args() (args []string) {
	add := func(flag string, given bool, values ...string) {
		for _, value := range values {
			if given {
				args = append(args, "--"+flag+"="+value)
			}
		}
	}
	add("on", o.On != "", o.On)
	add("name", o.Name != "", o.Name)
	add("image", o.Image != "", o.Image)
	add("isolation", o.Isolation != "", o.Isolation)
	add("cpus", o.CPUs != 0, strconv.Itoa(o.CPUs))
	add("memory", o.Memory != 0, strconv.Itoa(o.Memory)+"M")
	add("disk", o.Disk != 0, strconv.Itoa(o.Disk)+"M")
	add("timeout", o.Timeout != 0, o.Timeout.String())
	add("keep", o.Keep, "true")
	add("detach", o.Detach, "true")
	add("read-only", o.ReadOnly, "true")
	add("review", o.Review, "true")
	add("offline", o.Offline, "true")
	add("allow", true, o.Allow...)
	add("env", true, o.Env...)
	add("secret", true, o.Secrets...)
	return append(args, o.Flags...)
}

func (o Options) settings(d dirs.Dirs) (s settings.Settings, err error) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	flags := settings.Bind(set)
	if err := set.Parse(o.args()); err != nil {
		return s, fmt.Errorf("%w; see `jetable run --help`", err)
	}
	if set.NArg() > 0 {
		return s, fmt.Errorf("%q is not a flag; give commands to Run", set.Arg(0))
	}
	if o.Project == "" {
		s, err = settings.LoadFlags(d, flags)
		if set.Changed("share") || set.Changed("ssh-agent") || set.Changed("ssh-key") || set.Changed("on") && s.On != "" {
			err = errors.New("--share, --ssh-agent and --on need a Project")
		}
		s.On = "" // the user's default server is for projects
	} else if o.Project, err = hostpath.Real(o.Project); err == nil {
		s, err = settings.Load(d, o.Project, flags)
	}
	s.Fresh, s.Stay = false, false
	return s, err
}
