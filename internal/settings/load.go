package settings

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/host/dirs"
)

// formatVersion is the newest `version` that a file may state.
const formatVersion = 1

// Load merges, in this order, the defaults, the user's file, the project's
// file, any further files and the flags, which may be nil. When the project's
// or a further file widens the sandbox and is not trusted, the error is an *Untrusted.
func Load(d dirs.Dirs, project string, flags *Flags, more ...*File) (Settings, error) {
	s, widenings, err := merge(d, project, flags, more)
	if err != nil {
		return Settings{}, err
	}
	for _, w := range widenings {
		trusted, err := w.File.trusted(d)
		if err != nil {
			return Settings{}, err
		}
		if !trusted {
			return Settings{}, w
		}
	}
	if s.On == "" {
		s.stated = nil
	}
	return s, nil
}

// Widenings says what the project's file and any further files ask for beyond
// the user's own settings, trusted or not.
func Widenings(d dirs.Dirs, project string, more ...*File) ([]*Untrusted, error) {
	_, widenings, err := merge(d, project, nil, more)
	return widenings, err
}

// LoadUser returns the defaults and the user's own file, for what concerns no project.
func LoadUser(d dirs.Dirs) (s Settings, err error) {
	s = Defaults()
	if s.User, err = findFile(d.Config, UserFile); err == nil && s.User != nil {
		_, err = s.apply(s.User)
	}
	return s, err
}

// LoadFlags is LoadUser with the flags on top.
func LoadFlags(d dirs.Dirs, flags *Flags) (Settings, error) {
	s, err := LoadUser(d)
	if err == nil {
		err = s.applyFlags(flags)
	}
	return s, err
}

// mergeAt takes in the file of each of the folders, the first of which is the project.
func mergeAt(d dirs.Dirs, folders []string, flags *Flags, more []*File) (Settings, []*Untrusted, error) {
	s, err := LoadUser(d)
	if err != nil {
		return s, nil, err
	}
	s.Project = folders[0]
	var files []*File
	for _, folder := range folders {
		file, err := findFile(folder, ProjectFile)
		if err != nil {
			return s, nil, err
		}
		files = append(files, file)
	}
	files = append(files, more...)
	var widenings []*Untrusted
	for _, f := range files {
		if f == nil {
			continue
		}
		asks, err := s.apply(f)
		if err != nil {
			return s, nil, err
		}
		if len(asks) > 0 {
			widenings = append(widenings, &Untrusted{File: f, Asks: asks})
		}
	}
	if flags != nil {
		if err := s.applyFlags(flags); err != nil {
			return s, nil, err
		}
	}
	container, err := s.adoptDevContainer(files, flags)
	if err != nil {
		return s, nil, err
	}
	s.adoptToolchain(d, folders)
	s.settlePatterns()
	policies, err := s.applyPolicies()
	return s, slices.Concat(widenings, container, policies), err
}

// apply takes in a file, and returns those of its settings that widen.
func (s *Settings) apply(f *File) (asks []string, err error) {
	entries := resetsFirst(f.entries)
	for _, e := range entries {
		if e.is("from") {
			return nil, f.errorf(e.line, "from is only for the command line; give --from")
		}
		widening, err := s.applyEntry(e, filepath.Dir(f.Path), f == s.User)
		if err != nil {
			return nil, f.errorf(e.line, "%w", err)
		}
		asks = append(asks, widening...)
	}
	if err := s.settleNetwork(entries); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	return asks, nil
}

func (s *Settings) applyFlags(flags *Flags) error {
	// Paths in flags start from the current folder, which need not be the project.
	base, err := filepath.Abs(".")
	if err != nil {
		return err
	}
	entries := resetsFirst(flags.entries)
	for _, e := range entries {
		if _, err := s.applyEntry(e, base, true); err != nil {
			return err
		}
	}
	s.Review = s.Review || s.From.ID != ""
	return s.settleNetwork(entries)
}

func (s *Settings) applyEntry(e entry, base string, own bool) (asks []string, err error) {
	k, known := lookup(e.name)
	switch {
	case strings.EqualFold(e.name, "version"):
		if n, err := strconv.Atoi(strings.Join(e.values, ",")); err != nil || n > formatVersion {
			return nil, fmt.Errorf("this jetable reads files of version %d; upgrade jetable", formatVersion)
		}
		return nil, nil
	case !own && (e.name == "agents" || k.scope == userOnly):
		return nil, fmt.Errorf("%s is only for your own %s; move it there", e.name, UserFile)
	case e.name == "agents":
		return nil, nil
	case !known:
		return nil, unknownKey(e.name)
	case !k.list && len(e.values) != 1:
		return nil, fmt.Errorf("%s takes one value, not a list", k.name)
	}
	if k.name == "agent" {
		// A model that was set for one agent means nothing to another.
		if s.agentNamed && !strings.EqualFold(s.Agent, e.values[0]) {
			s.Model = ""
		}
		s.agentNamed = true
	}
	add(&s.stated, k.name)
	for _, value := range e.values {
		widens, err := k.set(s, value, base)
		if err != nil && (k.name == "env" || k.name == "secret") {
			return nil, fmt.Errorf("bad %s: %w", k.name, err) // the value may be a key
		} else if err != nil {
			return nil, fmt.Errorf("bad %s %.80q: %w", k.name, value, err)
		}
		if k.name == "env" && !own && strings.Contains(value, "=") {
			add(&s.ProjectEnv, value)
		}
		if widens {
			asks = append(asks, k.name+" = "+strconv.Quote(value))
		}
	}
	if k.name == "offline" && s.Offline {
		s.Dropped = append(s.Dropped, s.Allow...)
		s.Allow, s.OpenNetwork, s.HostPorts, s.Networks = nil, false, nil, nil
	}
	return asks, nil
}

func (e entry) is(name string) bool {
	k, _ := lookup(e.name)
	return k.name == name
}

// resetsFirst orders one source so that offline and agent drop only what earlier sources set.
func resetsFirst(entries []entry) []entry {
	var first, rest []entry
	for _, e := range entries {
		if strings.EqualFold(e.name, "offline") || strings.EqualFold(e.name, "agent") {
			first = append(first, e)
		} else {
			rest = append(rest, e)
		}
	}
	return append(first, rest...)
}

// settleNetwork lets open-network overrule the offline of an earlier source, but not its own.
func (s *Settings) settleNetwork(entries []entry) error {
	if !s.Offline || !s.OpenNetwork {
		return nil
	}
	if slices.ContainsFunc(entries, func(e entry) bool { return e.is("offline") }) {
		return errors.New("offline and open-network contradict each other; choose one")
	}
	s.Offline = false
	return nil
}
