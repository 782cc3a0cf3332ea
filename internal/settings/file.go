package settings

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/jetable/jetable/internal/host/textfile"
)

// The names of the two files, and the limit on their size.
const (
	UserFile    = "config.toml"
	ProjectFile = "jetable.toml"
	maxFileSize = 64 << 10
)

// A File is a source of settings.
type File struct {
	// Path is absolute.
	Path string
	// Text is the TOML, in UTF-8.
	Text string
	// digest identifies the exact content, for trust.
	digest  string
	entries []entry
}

// An entry is one key with its values.
type entry struct {
	name   string
	values []string
	line   int
	// end is the offset in Text just past the last value of a list in brackets.
	end int
}

// NewFile starts a source whose settings are a part of content, such as a
// job's front matter. Trust is given to all of content.
func NewFile(path string, content []byte) *File {
	sum := sha256.Sum256(content)
	return &File{Path: path, digest: hex.EncodeToString(sum[:])}
}

// Add appends one setting that was read on that line.
func (f *File) Add(line int, name string, values ...string) {
	f.entries = append(f.entries, entry{name: name, values: values, line: line})
}

// ReadFile reads a TOML file of settings. The keys are checked by Load.
func ReadFile(path string) (*File, error) {
	content, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return parseFile(path, content)
}

func parseFile(path string, content []byte) (*File, error) {
	text, err := textfile.Decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f := NewFile(path, content)
	return f, f.ParseTOML(text)
}

// findFile reads the file of that name, in any letter case, in dir. It returns nil if there is none.
func findFile(dir, name string) (*File, error) {
	path := filepath.Join(dir, name)
	if _, err := os.Lstat(path); err == nil {
		return ReadFile(path)
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		if strings.EqualFold(e.Name(), name) {
			return ReadFile(filepath.Join(dir, e.Name()))
		}
	}
	return nil, nil
}

// ParseTOML adds the settings in text.
func (f *File) ParseTOML(text string) error {
	f.Text = text
	if err := toml.Unmarshal([]byte(text), &struct{}{}); err != nil {
		return f.syntaxError(err)
	}
	var p unstable.Parser
	p.Reset([]byte(text))
	var table []string
	for p.NextExpression() {
		node := p.Expression()
		path, line := keyPath(&p, node)
		if node.Kind != unstable.KeyValue {
			if table = path; !isTable(path[0]) {
				return f.errorf(line, "there is no table [%s]; settings stand at the top of the file, before [env] and [agents.NAME]", path[0])
			}
		} else if err := f.addValue(&p, append(table[:len(table):len(table)], path...), node.Value(), line); err != nil {
			return err
		}
	}
	return p.Error()
}

func isTable(name string) bool { return name == "agents" || strings.EqualFold(name, "env") }

func keyPath(p *unstable.Parser, node *unstable.Node) (path []string, line int) {
	for parts := node.Key(); parts.Next(); {
		path = append(path, string(parts.Node().Data))
		line = p.Shape(parts.Node().Raw).Start.Line
	}
	return path, line
}

func (f *File) addValue(p *unstable.Parser, path []string, value *unstable.Node, line int) error {
	e := entry{name: strings.Join(path, "."), line: line}
	switch {
	case path[0] == "agents":
		e.name = "agents"
	case value.Kind == unstable.InlineTable && len(path) == 1 && isTable(path[0]):
		for pairs := value.Children(); pairs.Next(); {
			inner, line := keyPath(p, pairs.Node())
			if err := f.addValue(p, append(path[:1:1], inner...), pairs.Node().Value(), line); err != nil {
				return err
			}
		}
		return nil
	case value.Kind == unstable.InlineTable:
		return f.errorf(line, "%s takes a value or a list, not a table", e.name)
	case len(path) == 2 && isTable(path[0]):
		if _, isKey := lookup(path[1]); isKey && path[1] == strings.ToLower(path[1]) || value.Kind == unstable.Array {
			return f.errorf(line, "%s stands under [env], which would make it a variable; move it above [env]", path[1])
		}
		e.name, e.values = "env", []string{path[1] + "=" + string(value.Data)}
	case value.Kind == unstable.Array:
		for items := value.Children(); items.Next(); {
			item := items.Node()
			if item.Kind == unstable.Array || item.Kind == unstable.InlineTable {
				return f.errorf(line, "%s takes a list of plain values", e.name)
			}
			e.values, e.end = append(e.values, string(item.Data)), int(item.Raw.Offset+item.Raw.Length)
		}
	default:
		e.values = []string{string(value.Data)}
	}
	f.entries = append(f.entries, e)
	return nil
}

func (f *File) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", f.Path, line, fmt.Errorf(format, args...))
}

// syntaxError adds the place, and a word on the commonest slips.
func (f *File) syntaxError(err error) error {
	decode, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %s", f.Path, strings.TrimPrefix(err.Error(), "toml: "))
	}
	number, _ := decode.Position()
	var line string
	if lines := strings.Split(f.Text, "\n"); number >= 1 && number <= len(lines) {
		line = lines[number-1]
	}
	switch {
	case strings.ContainsAny(line, "“”‘’«»"):
		return f.errorf(number, `the line has typographic quotes; replace them with "`)
	case strings.ContainsAny(line, "\u00a0\u202f\u200b\ufeff"):
		return f.errorf(number, "the line has a no-break or invisible space; type it again")
	case strings.HasPrefix(line, "```"):
		return f.errorf(number, "the line is a Markdown fence; remove it")
	}
	return f.errorf(number, `%s; write key = "text", key = 2, key = true or key = ["a", "b"], and each key once`, strings.TrimPrefix(decode.Error(), "toml: "))
}
