package pathrule

import (
	"bytes"
	"slices"
	"strings"
)

// An entry is one setting of a git config file.
type entry struct {
	setting
	// start and end are its place in the file, from its key to the end of its last line.
	start, end int
	// headerStart and headerEnd are the place of its section's header.
	headerStart, headerEnd int
}

// A setting has its section and key in lower case. A key without a value has the value "true".
type setting struct {
	section, subsection, key, value string
}

// namesProgram reports whether git runs the setting's value in the course of everyday commands.
func (s setting) namesProgram() bool {
	return slices.Contains([]string{"fsmonitor", "sshcommand", "pager", "editor", "askpass", "clean", "smudge", "process",
		"textconv", "command", "external", "driver", "helper", "program"}, s.key)
}

// configParser reads git's config syntax.
type configParser struct {
	text []byte
	at   int
}

// parseGitConfig returns the settings up to the first error, and whether there was none.
func parseGitConfig(text []byte) (entries []entry, ok bool) {
	p := configParser{text: text}
	if bytes.HasPrefix(text, []byte("\ufeff")) {
		p.at = len("\ufeff")
	}
	var e entry
	for {
		p.take(func(c byte) bool { return isBlank(c) || c == '\n' })
		switch c := p.peek(); {
		case p.at == len(text):
			return entries, true
		case c == '#' || c == ';':
			p.take(func(c byte) bool { return c != '\n' })
		case c == '[':
			e.headerStart = p.at
			if e.section, e.subsection, ok = p.header(); !ok {
				return entries, false
			}
			e.headerEnd = p.at
		case isLetter(c):
			e.start = p.at
			e.key = strings.ToLower(p.take(isNameByte))
			if e.value, ok = p.value(); !ok {
				return entries, false
			}
			e.end = p.at
			entries = append(entries, e)
		default:
			return entries, false
		}
	}
}

// peek returns the next byte. The text ends in as many newlines as are asked for.
func (p *configParser) peek() byte {
	if p.at >= len(p.text) {
		return '\n'
	}
	return p.text[p.at]
}

func (p *configParser) next() byte {
	if bytes.HasPrefix(p.text[p.at:], []byte("\r\n")) {
		p.at++
	}
	c := p.peek()
	p.at = min(p.at+1, len(p.text))
	return c
}

func (p *configParser) take(want func(byte) bool) string {
	start := p.at
	for p.at < len(p.text) && want(p.text[p.at]) {
		p.at++
	}
	return string(p.text[start:p.at])
}

func (p *configParser) header() (section, subsection string, ok bool) {
	p.next()
	section = strings.ToLower(p.take(func(c byte) bool { return isNameByte(c) || c == '.' }))
	if p.take(isBlank) == "" {
		section, subsection, _ = strings.Cut(section, ".")
		return section, subsection, p.next() == ']' && section != ""
	}
	if p.next() != '"' {
		return "", "", false
	}
	var name []byte
	for c := p.next(); c != '"'; c = p.next() {
		if c == '\\' {
			c = p.next()
		}
		if c == '\n' {
			return "", "", false
		}
		name = append(name, c)
	}
	return section, string(name), p.next() == ']'
}

// value reads the rest of a setting, up to and with its newline.
func (p *configParser) value() (string, bool) {
	p.take(isBlank)
	if c := p.next(); c != '=' {
		return "true", c == '\n'
	}
	var value, blanks []byte
	for quoted := false; ; {
		c := p.next()
		switch {
		case c == '\n':
			return string(value), !quoted
		case !quoted && (c == '#' || c == ';'):
			p.take(func(c byte) bool { return c != '\n' })
			continue
		case !quoted && isBlank(c):
			if len(value) > 0 {
				blanks = append(blanks, c)
			}
			continue
		}
		value, blanks = append(value, blanks...), nil
		switch c {
		case '"':
			quoted = !quoted
		case '\\':
			escape := strings.IndexByte("\nntb\\\"", p.next())
			if escape < 0 {
				return "", false
			}
			value = append(value, []string{"", "\n", "\t", "\b", `\`, `"`}[escape]...)
		default:
			value = append(value, c)
		}
	}
}

func isBlank(c byte) bool    { return c == ' ' || c == '\t' || c == '\r' }
func isLetter(c byte) bool   { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isNameByte(c byte) bool { return isLetter(c) || '0' <= c && c <= '9' || c == '-' }

// VisitGitConfig calls visit for each setting of a git config file, up to its first error, and reports whether there was none.
func VisitGitConfig(text []byte, visit func(section, subsection, key, value string)) bool {
	entries, ok := parseGitConfig(text)
	for _, e := range entries {
		visit(e.section, e.subsection, e.key, e.value)
	}
	return ok
}
