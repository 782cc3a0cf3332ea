package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/jetable/jetable/internal/host/textfile"
)

// A document is an agent's settings file, whose keys are the agent's business.
type document = map[string]any

// A format reads and writes documents.
type format struct {
	decode func([]byte, *document) error
	// encode keeps the order of the keys in like, where that can matter to an agent.
	encode func(d document, like []byte) ([]byte, error)
}

// formatOf returns nil for a file that is plain text.
func formatOf(name string) *format {
	switch path.Ext(name) {
	case ".json", ".jsonc":
		return &format{decodeJSON, encodeJSON}
	case ".toml":
		return &format{
			func(data []byte, d *document) error { return toml.Unmarshal(data, d) },
			func(d document, _ []byte) ([]byte, error) { return toml.Marshal(d) },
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

func encodeJSON(d document, like []byte) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(d); err != nil {
		return nil, err
	}
	encoded, err := hujson.Parse(out.Bytes())
	text, _ := textfile.Decode(like)
	if model, unlike := hujson.Parse([]byte(text + "\n")); unlike == nil {
		reorder(encoded, model)
	}
	return encoded.Pack(), err
}

// reorder sorts the members of v's objects as model has them. Those that it lacks go last.
func reorder(v, model hujson.Value) {
	object, isObject := v.Value.(*hujson.Object)
	other, bothAre := model.Value.(*hujson.Object)
	if !isObject || !bothAre {
		return
	}
	nameOf := func(m hujson.ObjectMember) string { return m.Name.Value.(hujson.Literal).String() }
	places := map[string]int{}
	for i, m := range other.Members {
		places[nameOf(m)] = i - len(other.Members)
	}
	slices.SortStableFunc(object.Members, func(a, b hujson.ObjectMember) int { return cmp.Compare(places[nameOf(a)], places[nameOf(b)]) })
	for _, m := range object.Members {
		if place := places[nameOf(m)]; place < 0 {
			reorder(m.Value, other.Members[place+len(other.Members)].Value)
		}
	}
}

func (f *format) parse(data []byte) (document, error) {
	d := document{}
	text, err := textfile.Decode(data)
	if err == nil && strings.TrimSpace(text) != "" {
		err = f.decode([]byte(text), &d)
	}
	if d == nil { // it was null
		d = document{}
	}
	return d, err
}

// A reference names a part of a settings file, as FILE#KEY#KEY.
type reference string

func (r reference) split(v vars) (file string, keys []string) {
	parts := strings.Split(string(r), "#")
	for i := range parts {
		parts[i] = v.fill(parts[i])
	}
	return parts[0], parts[1:]
}

// at returns the value that the keys lead to, or nil.
func at(value any, keys ...string) any {
	for _, key := range keys {
		value = tableOf(value)[key]
	}
	return value
}

// put is the reverse of at.
func put(d document, keys []string, value any) {
	for _, key := range keys[:len(keys)-1] {
		if tableOf(d[key]) == nil {
			d[key] = document{}
		}
		d = tableOf(d[key])
	}
	d[keys[len(keys)-1]] = value
}

// These return the zero value for a value of another kind.

func tableOf(value any) document {
	d, _ := value.(document)
	return d
}

func textOf(value any) string {
	text, _ := value.(string)
	return text
}

func listOf(value any) []any {
	list, _ := value.([]any)
	return list
}

// textsOf also takes one string for a list of one.
func textsOf(value any) (texts []string) {
	for _, item := range append(slices.Clip(listOf(value)), value) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

func asList(texts []string) (list []any) {
	for _, text := range texts {
		list = append(list, text)
	}
	return list
}

func keysOf(d document) []string { return slices.Sorted(maps.Keys(d)) }
