package serve

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/settings"
)

// tenantFlags are the limits that a tenant can have of its own. They keep the values that l has.
func tenantFlags(l *service.Limits) *pflag.FlagSet {
	const half = " (default: with several tenants, half of this computer's)"
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.IntVar(&l.Running, "max-per-tenant", l.Running, "run at most `N` sandboxes for one tenant (default: with several tenants, half of --max-sandboxes)")
	flags.IntVar(&l.Stored, "max-stored", l.Stored, "keep at most `N` paused sandboxes and snapshots for one tenant")
	flags.Float64Var(&l.CPUs, "max-cpus", l.CPUs, "let one tenant use `N` processors"+half)
	flags.Var(optionalSize{(*settings.Size)(&l.Memory)}, "max-memory", "the memory that one tenant may use"+half)
	flags.Var(optionalSize{(*settings.Size)(&l.Disk)}, "max-disk", "the disk that one tenant may use"+half)
	flags.IntVar(&l.Connections, "max-connections", l.Connections, "let one tenant have `N` requests and streams open (default: with several tenants, 1000)")
	flags.IntVar(&l.Rate, "max-rate", l.Rate, "let one tenant make `N` requests a second (default: with several tenants, 500)")
	flags.Func("share-image", "let tenants use the server's images of these `NAMES`", func(names string) error {
		l.Images = slices.Concat(l.Images, strings.Split(names, ","))
		return nil
	})
	return flags
}

// optionalSize shows no default.
type optionalSize struct{ *settings.Size }

func (s optionalSize) String() string {
	if *s.Size == 0 {
		return ""
	}
	return s.Size.String()
}

// BindLimits adds the flags that set the limits.
func (c *Config) BindLimits(flags *pflag.FlagSet) {
	l := &c.Limits
	flags.IntVar(&l.Total, "max-sandboxes", l.Total, "run at most `N` sandboxes")
	flags.DurationVar(&l.Timeout, "max-timeout", l.Timeout, "the longest `TIME` that a client may ask for")
	flags.Var((*settings.Size)(&l.Upload), "max-upload", "the most that one request may write to a sandbox's files")
	flags.AddFlagSet(tenantFlags(l))
}

// CheckLimits refuses those that make no sense.
func (c *Config) CheckLimits() error { return checkLimits(c.Limits) }

func checkLimits(l service.Limits) error {
	switch {
	case l.Total < 1 || l.Running < 0 || l.Timeout <= 0:
		return errors.New("--max-sandboxes, --max-per-tenant and --max-timeout must be above 0")
	case min(l.Stored, l.Connections, l.Rate) < 0 || l.Rate > math.MaxInt32 || l.CPUs < 0 || math.IsNaN(l.CPUs):
		return errors.New("--max-stored, --max-cpus, --max-connections and --max-rate must be numbers, and at least 0")
	}
	return nil
}

func isLimit(word string) bool {
	name, _, has := strings.Cut(word, "=")
	return has && tenantFlags(new(service.Limits)).Lookup(name) != nil
}

// setLimit takes a word of the file of keys: a flag's name without its dashes, = and a value.
func setLimit(l *service.Limits, word string) error {
	flags := tenantFlags(l)
	name, value, _ := strings.Cut(word, "=")
	if !isLimit(word) {
		var names []string
		flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		return fmt.Errorf("after the key come only limits, such as max-memory=8G; they are %s", strings.Join(names, ", "))
	}
	if flags.Set(name, value) != nil {
		return fmt.Errorf("%s has a value that --%[1]s would not take", name)
	}
	if name == "max-per-tenant" && l.Running == 0 { // which would give it the default
		return errors.New("max-per-tenant must be above 0; to let a tenant run nothing, remove its key")
	}
	return checkLimits(*l)
}
