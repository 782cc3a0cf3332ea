// Package dockerfile turns the Dockerfile of a development container into a
// shell script that does the same to a machine started from its base image.
//
// BuildKit's parser would bring most of BuildKit with it, for the dozen
// instructions that matter here. What cannot be done is refused by name.
package dockerfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// An instruction is one logical line.
type instruction struct {
	line int
	verb string // in capitals
	// flags are the leading --name=value words, and rest is what follows them.
	flags []string
	rest  string
}

func (i instruction) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d of the Dockerfile: %w", i.line, fmt.Errorf(format, args...))
}

func cutWord(text string) (word, rest string) {
	if at := strings.IndexAny(text, " \t"); at >= 0 {
		return text[:at], strings.TrimSpace(text[at:])
	}
	return text, ""
}

func parse(text string) ([]instruction, error) {
	heredoc := regexp.MustCompile(`(?:^|[^<])<<(-?)["']?([A-Za-z_]\w*)["']?(?:\s|$)`)
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	var instructions []instruction
	for n := 0; n < len(lines); {
		var i instruction
		joined := ""
		for more := true; more && n < len(lines); n++ {
			if line := strings.TrimSpace(lines[n]); line != "" && line[0] != '#' {
				if joined == "" {
					i.line = n + 1
				}
				line, more = strings.CutSuffix(strings.TrimRight(lines[n], " \t"), `\`)
				joined += line
			}
		}
		if i.verb, i.rest = cutWord(strings.TrimSpace(joined)); i.verb == "" {
			continue
		}
		for i.verb = strings.ToUpper(i.verb); strings.HasPrefix(i.rest, "--"); {
			var flag string
			flag, i.rest = cutWord(i.rest)
			i.flags = append(i.flags, flag)
		}
		if i.verb == "RUN" || i.verb == "COPY" {
			for _, match := range heredoc.FindAllStringSubmatch(i.rest, -1) {
				for done := false; !done; n++ {
					if n == len(lines) {
						return nil, i.errorf("nothing ends the here-document %s", match[2])
					}
					i.rest += "\n" + lines[n]
					done = lines[n] == match[2] || match[1] != "" && strings.TrimLeft(lines[n], "\t") == match[2]
				}
			}
		}
		instructions = append(instructions, i)
	}
	return instructions, nil
}

// maxText bounds what variables can grow to by naming each other.
const maxText = 128 << 10

// words reads quotes and variables as Docker does. Without split, all of text is one word.
func words(text string, split bool, lookup func(string) string) ([]string, error) {
	var list []string
	var word strings.Builder
	var quote byte
	started, total := false, 0
	for text != "" {
		c := text[0]
		text = text[1:]
		switch {
		case split && quote == 0 && (c == ' ' || c == '\t'):
			if started {
				list = append(list, word.String())
			}
			word.Reset()
			started = false
			continue
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == '\\' && text != "" && (quote == 0 || quote == '"' && strings.IndexByte(`"$\`, text[0]) >= 0):
			word.WriteByte(text[0])
			text = text[1:]
		case c == '$' && quote != '\'':
			value, rest, err := variable(text, lookup)
			if total += len(value); err == nil && total > maxText {
				err = errors.New("its variables are too long")
			}
			if err != nil {
				return nil, err
			}
			word.WriteString(value)
			text = rest
		default:
			word.WriteByte(c)
		}
		started = true
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	if started || !split {
		list = append(list, word.String())
	}
	return list, nil
}

// variable reads what follows a dollar sign.
func variable(text string, lookup func(string) string) (value, rest string, err error) {
	const nameLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	inner, braced := strings.CutPrefix(text, "{")
	rest = strings.TrimLeft(inner, nameLetters)
	name := inner[:len(inner)-len(rest)]
	if !braced && name == "" {
		return "$", text, nil
	}
	if value = lookup(name); !braced {
		return value, rest, nil
	}
	end := 0
	for depth := 1; ; end++ {
		if end == len(rest) || depth > 8 {
			return "", "", errors.New("a ${ is not closed")
		}
		if rest[end] == '{' {
			depth++
		} else if rest[end] == '}' {
			if depth--; depth == 0 {
				break
			}
		}
	}
	switch modifier := strings.TrimPrefix(rest[:end], ":"); {
	case modifier == "":
	case modifier[0] != '-' && modifier[0] != '+':
		return "", "", fmt.Errorf("${%s%s} is not supported", name, rest[:end])
	case (modifier[0] == '-') == (value == ""):
		other, err := words(modifier[1:], false, lookup)
		if err != nil {
			return "", "", err
		}
		value = other[0]
	}
	return value, rest[end+1:], nil
}
