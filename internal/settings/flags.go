package settings

import (
	"slices"

	"github.com/spf13/pflag"
)

// Flags are the settings given on the command line, in order.
type Flags struct {
	entries []entry
}

// Bind adds the flags that describe a sandbox to set.
func Bind(set *pflag.FlagSet) *Flags { return bind(set, keys(), everywhere) }

// BindJob is Bind with the flags of unattended jobs as well.
func BindJob(set *pflag.FlagSet) *Flags { return bind(set, keys(), jobs) }

// BindOnly is Bind for the settings with a trait.
func BindOnly(set *pflag.FlagSet, trait Trait) *Flags { return bind(set, keysWith(trait), everywhere) }

// BindRace is BindJob for the attempts of a race.
func BindRace(set *pflag.FlagSet) *Flags { return bind(set, keysWithout(StandsAlone), jobs) }

// BindBisect is Bind for the sandboxes of a bisection.
func BindBisect(set *pflag.FlagSet) *Flags {
	return bind(set, keysWithout(StandsAlone|PerStart), everywhere)
}

func bind(set *pflag.FlagSet, keys []key, upTo scope) *Flags {
	flags := &Flags{}
	set.SortFlags = false
	for _, k := range keys {
		if k.scope > upTo {
			continue
		}
		flag := set.VarPF(flagValue{flags, k}, k.name, k.short, k.usage)
		if k.arg == "" {
			flag.NoOptDefVal = "true"
		}
	}
	return flags
}

// Args spells the flags again, for another jetable's command line, without those named.
func (f *Flags) Args(without ...string) []string {
	var args []string
	for _, e := range f.entries {
		if !slices.Contains(without, e.name) {
			args = append(args, "--"+e.name+"="+e.values[0])
		}
	}
	return args
}

// Default gives a flag, unless the user has.
func (f *Flags) Default(name, value string) {
	if !slices.ContainsFunc(f.entries, func(e entry) bool { return e.name == name }) {
		f.entries = slices.Insert(f.entries, 0, entry{name: name, values: []string{value}})
	}
}

// A flagValue checks each value at once, and keeps it for Load.
type flagValue struct {
	flags *Flags
	key   key
}

func (v flagValue) Set(text string) error {
	if _, err := v.key.set(&Settings{}, text, "/"); err != nil {
		return err
	}
	v.flags.entries = append(v.flags.entries, entry{name: v.key.name, values: []string{text}})
	return nil
}

func (v flagValue) String() string { return "" }

func (v flagValue) Type() string {
	if v.key.arg == "" {
		return "bool"
	}
	return v.key.arg
}
