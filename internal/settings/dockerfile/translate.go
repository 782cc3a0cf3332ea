package dockerfile

import (
	"cmp"
	_ "embed" // for helpers.sh
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
)

//go:embed helpers.sh
var helpers string

// A translation is the script so far, and the state that its instructions have set.
type translation struct {
	build              Build
	globals, args, env map[string]string
	dir, user          string
	shell              []string
	script             strings.Builder
	earlier            []*stage
	imports            []Import
}

func (t *translation) lookup(name string) string {
	if value, ok := t.env[name]; ok {
		return value
	}
	return t.args[name]
}

func (t *translation) word(text string) (string, error) {
	list, err := words(text, false, t.lookup)
	if err != nil {
		return "", err
	}
	return list[0], nil
}

func (t *translation) emit(command ...string) { t.script.WriteString(printable.Words(command) + "\n") }

func (t *translation) stage(s *stage) error {
	if s.parent != nil {
		if err := t.stage(s.parent); err != nil {
			return err
		}
	} else {
		t.args = map[string]string{}
	}
	t.earlier = s.earlier
	for _, i := range s.body {
		err := t.translate(i)
		if err == nil && t.script.Len() > maxText-len(helpers)-1024 {
			err = errors.New("the build is too long; move its commands to a script, and COPY that")
		}
		if err != nil {
			return i.errorf("%w", err)
		}
	}
	return nil
}

func (t *translation) translate(i instruction) (err error) {
	switch i.verb {
	case "ARG":
		return t.arg(i)
	case "ENV":
		return t.setEnv(i)
	case "RUN":
		return t.run(i)
	case "COPY", "ADD":
		return t.copy(i)
	case "USER":
		t.user, err = t.word(i.rest)
	case "WORKDIR":
		var dir string
		dir, err = t.word(i.rest)
		t.dir = t.absolute(dir)
		t.emit("workdir", t.user, t.dir)
	case "SHELL":
		if json.Unmarshal([]byte(i.rest), &t.shell) != nil || len(t.shell) == 0 {
			return errors.New(`write SHELL ["/bin/bash", "-c"]`)
		}
	case "CMD", "ENTRYPOINT", "EXPOSE", "HEALTHCHECK", "LABEL", "MAINTAINER", "ONBUILD", "STOPSIGNAL", "VOLUME":
	default:
		return fmt.Errorf("there is no instruction %.40s", i.verb)
	}
	return err
}

func (t *translation) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(t.dir, name)
}

func (t *translation) arg(i instruction) error {
	list, err := words(i.rest, true, t.lookup)
	for _, pair := range list {
		name, value, hasDefault := strings.Cut(pair, "=")
		if given, ok := t.build.Args[name]; ok {
			t.args[name] = given
		} else if hasDefault {
			t.args[name] = value
		} else if global, ok := t.globals[name]; ok {
			t.args[name] = global
		}
	}
	return err
}

func (t *translation) setEnv(i instruction) (err error) {
	if name, value := cutWord(i.rest); !strings.Contains(name, "=") && value != "" {
		t.env[name], err = t.word(value)
		return err
	}
	list, err := words(i.rest, true, t.lookup)
	for _, pair := range list {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return errors.New("write ENV NAME=VALUE")
		}
		t.env[name] = value
	}
	return err
}

func (t *translation) run(i instruction) error {
	unmount := ""
	for _, flag := range i.flags {
		undo, err := t.mount(flag)
		if err != nil {
			return err
		}
		unmount = undo + unmount
	}
	var command []string
	if json.Unmarshal([]byte(i.rest), &command) != nil {
		text := i.rest
		if first, body, _ := strings.Cut(text, "\n"); regexp.MustCompile(`^<<\S+$`).MatchString(first) {
			text = body[:max(strings.LastIndexByte(body, '\n'), 0)]
		}
		command = append(slices.Clone(t.shell), text)
		if interpreter, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(interpreter, "#!") {
			command = append(strings.Fields(interpreter[2:]), "-c", text)
		}
	}
	exports := printable.Words(slices.Concat([]string{"env"}, pairs(t.args), pairs(t.env), command))
	t.emit("echo", fmt.Sprintf("line %d: RUN", i.line))
	t.emit("as", t.user, "cd "+printable.Word(t.dir)+" && exec "+exports)
	t.script.WriteString(unmount)
	return nil
}

func (t *translation) copy(i instruction) error {
	options := map[string]string{}
	for _, flag := range i.flags {
		name, text, _ := strings.Cut(flag, "=")
		value, err := t.word(text)
		if err != nil || name != "--chown" && name != "--chmod" && name != "--link" && name != "--from" {
			return fmt.Errorf("%s %s is not supported", i.verb, flag)
		}
		options[name] = value
	}
	text := i.rest
	if list := []string{}; json.Unmarshal([]byte(text), &list) == nil {
		text = `"` + strings.Join(list, `" "`) + `"`
	}
	list, err := words(text, true, t.lookup)
	if err != nil || len(list) < 2 {
		return cmp.Or(err, fmt.Errorf("write %s SOURCE TARGET", i.verb))
	}
	target, context := Target(t.dir, list[len(list)-1]), t.build.Context
	if from := options["--from"]; from != "" {
		context = t.importFrom(from, list[:len(list)-1])
	}
	t.script.WriteString(printable.Words([]string{"copy", cmp.Or(options["--chown"], "0:0"), options["--chmod"], target}))
	for _, source := range list[:len(list)-1] {
		if strings.HasPrefix(source, "<<") || i.verb == "ADD" && regexp.MustCompile(`://|^git@|\.(tar(\.\w+)?|tgz)$`).MatchString(source) {
			return fmt.Errorf("%s %.80s is not supported; use RUN", i.verb, source)
		}
		t.script.WriteString(" " + printable.Word(context) + pattern(source))
	}
	t.script.WriteString("\n")
	return nil
}
