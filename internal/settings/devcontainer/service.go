package devcontainer

import (
	"cmp"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/wire"
)

// A Service is a container that runs beside the user's commands. Its files are a folder of
// the sandbox's image and its network is the sandbox's, so it needs no engine, whatever the image.
type Service struct {
	Name, Image string
	// Env, Entrypoint, Command, Health, User and Dir overrule the image's.
	Env, Entrypoint, Command, Health []string
	User, Dir                        string
	Restart                          bool
	Mounts                           []Mount
}

// ServiceScript is the name, in a service's Root, of the file that Script makes.
const ServiceScript = ".jetable-service"

// Root is the guest's folder for its files.
func (s Service) Root() string { return "/var/lib/jetable/services/" + s.Name }

func (c *Config) addService(name string, d declared, dir string) (err error) {
	s := Service{
		Name: name, Entrypoint: d.Entrypoint, Command: d.Command, Health: d.Healthcheck.Test,
		User: d.User, Dir: d.WorkingDir, Restart: d.Restart == "always" || d.Restart == "unless-stopped",
	}
	for _, m := range d.mounts(dir) {
		m = c.narrow(m)
		if _, inside := c.inProject(m.Source); m.Source != "" && !inside {
			c.Unsupported = append(c.Unsupported, "the host's "+m.Source+" for "+name)
		} else {
			s.Mounts = append(s.Mounts, m)
		}
	}
	if s.Image, err = Reference(d.Image); err != nil {
		return err
	}
	s.Env, err = c.variablesOf(d, dir)
	c.Services = append(c.Services, s)
	return err
}

// Script returns one that becomes the service with the argument run, and with check, the test of its health.
func (s Service) Script(image v1.Config) string {
	command := s.Command
	if s.Entrypoint == nil {
		command = given(command, image.Cmd)
	}
	health := s.Health
	if health == nil && image.Healthcheck != nil {
		health = image.Healthcheck.Test
	}
	within := printable.Words(slices.Concat([]string{"exec", "env", "-i", "PATH=" + wire.Path, "HOSTNAME=" + s.Name}, image.Env, s.Env)) + ` "$guest" ` +
		printable.Words([]string{wire.RoleWithin, s.Root(), cmp.Or(s.User, image.User, "0"), cmp.Or(s.Dir, image.WorkingDir, "/")}) + " "
	script := `[ "$1" = check ] || ` + within + printable.Words(slices.Concat(given(s.Entrypoint, image.Entrypoint), command)) + "\n"
	switch {
	case len(health) == 0 || health[0] == "NONE":
		return script + "exit 77\n" // see start.sh
	case health[0] == "CMD":
		return script + within + printable.Words(health[1:]) + "\n"
	}
	return script + within + printable.Words([]string{"/bin/sh", "-c", health[len(health)-1]}) + "\n"
}
