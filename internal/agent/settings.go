package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/jetable/jetable/internal/host/textfile"
)

// A document is an agent's settings file, whose keys are the agent's business.
type document = map[string]any

// A format reads and writes documents.
type format struct {
	decode func([]byte, *document) error
	encode func(document) ([]byte, error)
}

// formatOf returns nil for a file that is plain text.
func formatOf(name string) *format {
	switch path.Ext(name) {
	case ".json", ".jsonc":
		return &format{decodeJSON, func(d document) ([]byte, error) { return json.MarshalIndent(d, "", "  ") }}
	case ".toml":
		return &format{
			func(data []byte, d *document) error { return toml.Unmarshal(data, d) },
			func(d document) ([]byte, error) { return toml.Marshal(d) },
		}
	}
	return nil
}

func decodeJSON(data []byte, d *document) error {
	data, err := hujson.Standardize(append(data, '\n'))
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(d)
}

func (f *format) parse(data []byte) (document, error) {
	d := document{}
	text, err := textfile.Decode(data)
	if err == nil && strings.TrimSpace(text) != "" {
		err = f.decode([]byte(text), &d)
	}
	return d, err
}

// credentials match the keys and the values that are left out of settings, and
// reference the values that only name a variable.
var credentials = sync.OnceValue(func() (m struct{ key, value, reference *regexp.Regexp }) {
	m.key = regexp.MustCompile(`(?i)(api.?key|access.?key|private.?key|[_-]key|token|secret|password|passwd|credentials?|authorization|cookie|[_-]pat|headers)$`)
	m.value = regexp.MustCompile(`\b(sk-|sk_live_|gh[opsu]_|github_pat_|glpat-|xox[abps]-|AIza|AKIA|npm_|eyJ)[\w-]{16,}|://[^/\s:@]+:[^/\s@]+@|(?i:bearer) [\w.-]{8,}`)
	m.reference = regexp.MustCompile(`^(Bearer )?(\$\w+|\$\{\w+\}|\{env:\w+\}|[A-Z]+(_[A-Z]+)+)$`)
	return m
})

// cleanSettings takes the credentials out of a settings file, and points its
// paths into the agent's folder at the guest's copy. A file that cannot be
// parsed cannot be cleaned, and stays outside.
func (c *copier) cleanSettings(f *format, name string, data []byte) ([]byte, error) {
	d, err := f.parse(data)
	if err != nil {
		return nil, fmt.Errorf("it cannot be parsed: %w", err)
	}
	dir := path.Dir(name)
	cleaned, changed := clean(d, false, strings.NewReplacer(c.hostPath(dir)+"/", guestPath(dir)+"/"))
	if !changed {
		text, err := textfile.Decode(data) // as it is, since order can matter to an agent
		return []byte(text), err
	}
	return f.encode(cleaned.(document))
}

// clean returns nil for a value that is a credential. secret says that its key is a credential's.
func clean(value any, secret bool, paths *strings.Replacer) (_ any, changed bool) {
	m := credentials()
	switch v := value.(type) {
	case string:
		if (secret || m.value.MatchString(v)) && !m.reference.MatchString(v) {
			return nil, true
		}
		return paths.Replace(v), paths.Replace(v) != v
	case []any:
		kept := []any{}
		for _, item := range v {
			next, differs := clean(item, secret, paths)
			if changed = changed || differs; next != nil || !differs {
				kept = append(kept, next)
			}
			// What follows --api-key on a command line is one.
			if flag, ok := item.(string); ok {
				secret = strings.HasPrefix(flag, "-") && m.key.MatchString(flag)
			}
		}
		return kept, changed
	case document:
		for key, item := range v {
			next, differs := clean(item, secret || m.key.MatchString(key), paths)
			if v[key], changed = next, changed || differs; next == nil && differs {
				delete(v, key)
			}
		}
	}
	return value, changed
}

// seed merges what jetable has to say into one file.
func (c *copier) seed(s Seed, v vars) error {
	file, present := c.files[guestPath(s.Path)]
	if s.When == "present" && !present || s.When == "key" && v["key-tail"] == "" || (s.When == "model" || s.When == "asks") && v[s.When] == "" {
		return nil
	}
	file.Path = guestPath(s.Path)
	var err error
	if f := formatOf(s.Path); f != nil {
		file.Data, err = f.merge(s.Drop, []byte(v.fillQuoted(s.Defaults)), file.Data, []byte(v.fillQuoted(s.Content)), []byte(v.fillQuoted(s.Add)))
	} else {
		theirs, err := textfile.Decode(file.Data)
		if err != nil {
			c.warn(c.hostPath(s.Path), err)
		}
		parts := []string{strings.TrimRight(cmp.Or(theirs, v.fill(s.Defaults)), "\n"), v.fill(s.Content), v.fill(s.Add)}
		file.Data = []byte(strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "\n\n"))
	}
	c.files[file.Path] = file
	return err
}

// merge lays defaults, the user's settings without the dropped keys, content and added over one another.
func (f *format) merge(drop []string, defaults, theirs, content, added []byte) ([]byte, error) {
	merged := document{}
	for i, layer := range [][]byte{defaults, theirs, content, added} {
		if i == 2 {
			for _, key := range drop {
				delete(merged, key)
			}
		}
		d, err := f.parse(layer)
		if err != nil {
			return nil, err
		}
		overlay(merged, d, i == 3)
	}
	return f.encode(merged)
}

func overlay(base, top document, joinLists bool) {
	for key, value := range top {
		under, isTable := base[key].(document)
		first, isList := base[key].([]any)
		if over, ok := value.(document); ok && isTable {
			overlay(under, over, joinLists)
		} else if rest, ok := value.([]any); ok && isList && joinLists {
			base[key] = append(first, rest...)
		} else {
			base[key] = value
		}
	}
}
