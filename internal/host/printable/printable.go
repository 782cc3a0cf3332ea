// Package printable keeps text from the guest, or from a file, from acting on
// the terminal or the shell that it is shown in.
package printable

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s with control characters, direction marks and invalid UTF-8
// spelled out as Go escapes.
func Line(s string) string { return escape(s, "") }

// Text is Line for several lines: it keeps newlines and tabs.
func Text(s string) string { return escape(s, "\n\t") }

func escape(s, keep string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		invalid := r == utf8.RuneError && size == 1
		if !invalid && (unicode.IsGraphic(r) || strings.ContainsRune(keep, r)) {
			b.WriteString(s[:size])
		} else {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return b.String()
}

// Word quotes s, where it has to, so that a shell reads it as one word.
func Word(s string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@%+=:,./_-", r)
	}
	if s != "" && !strings.ContainsFunc(s, special) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Words spells a command for a shell.
func Words(command []string) string {
	quoted := make([]string, len(command))
	for i, word := range command {
		quoted[i] = Word(word)
	}
	return strings.Join(quoted, " ")
}
