package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Local is the value of `on` that means this computer.
const Local = "local"

// ParseRemote reads a server's name. It returns "" for Local.
func ParseRemote(text string) (string, error) {
	if !spelled(text, letters+digits, "-_.") || len(text) > 64 {
		return "", errors.New("write a name that `jetable remote ls` lists, or " + Local)
	}
	if text = strings.ToLower(text); text == Local {
		return "", nil
	}
	return text, nil
}

// Packed are settings on their way to a server, by the names of their fields.
// What is at its default is left out, so a server of another version refuses
// only what is asked of it and that it does not know.
type Packed map[string]json.RawMessage

// Wall returns the wall of a sandbox on a server, whose own is usual.
func (s Settings) Wall(usual Wall) Wall {
	if slices.Contains(s.stated, "isolation") || usual == "" {
		return s.Isolation
	}
	return usual
}

// Pack returns the settings for a server. It fills in this computer's
// variables, and leaves out what only this computer has any use for.
func (s Settings) Pack() (Packed, error) {
	s.Env = s.Environment()
	s.Drop(StaysHere)
	s.Notes, s.Unreadable = nil, nil
	s.NoToolchain, s.DevContainerName = false, "" // they have done their work
	if s.User != nil {
		var file struct {
			Agents map[string]map[string]any `toml:"agents,omitempty"` // whose keys are package agent's
		}
		err := toml.Unmarshal([]byte(s.User.Text), &file)
		text, marshalErr := toml.Marshal(file)
		if err := errors.Join(err, marshalErr); err != nil {
			return nil, fmt.Errorf("%s: %w", s.User.Path, err)
		}
		s.User = &File{Path: UserFile, Text: string(text)}
	}
	packed, err := fieldsOf(s)
	usual, usualErr := fieldsOf(Defaults())
	maps.DeleteFunc(packed, func(name string, value json.RawMessage) bool {
		return bytes.Equal(value, usual[name]) && !slices.Contains(s.stated, strings.ToLower(name))
	})
	return packed, errors.Join(err, usualErr)
}

func fieldsOf(s Settings) (fields Packed, err error) {
	text, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	return fields, json.Unmarshal(text, &fields)
}

// Unpack lays the settings over this computer's defaults. None is passed over, since it may be a protection.
func (p Packed) Unpack() (Settings, error) {
	s := Defaults()
	text, err := json.Marshal(p)
	if err != nil {
		return s, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&s)
	return s, err
}
