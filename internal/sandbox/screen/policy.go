package screen

import (
	"encoding/base64"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jetable/jetable/internal/host/desktop"
	"github.com/jetable/jetable/internal/host/hostpath"
)

// A program may draw, and ask what the terminal can do. It may not read the clipboard, the screen or a
// file, have the terminal type text of its choosing, or change what jetable's own menu would look like.

// refusedModes switch to another terminal's language, change the spelling of keys, or send the clipboard.
var refusedModes = []int{2, 38, 1050, 1051, 1052, 1053, 1060, 1061, 2001, 2002, 2003, 2005, 2006, 5522, 7727, 9001}

var screenModes = []int{47, 1047, 1049}

// control returns what is written for an escape or a control sequence.
func (g *Guard) control(sequence string) string {
	body, isCSI := strings.CutPrefix(sequence, "\x1b[")
	if !isCSI {
		if sequence[1] == '%' || sequence[1] == ' ' || g.Nested && sequence == "\x1bc" { // other encodings, or a reset
			return ""
		}
		return sequence
	}
	rest := strings.TrimLeft(body, "<=>?")
	final := strings.TrimLeft(rest, "0123456789;:")
	prefix, parameters := body[:len(body)-len(rest)], strings.Split(rest[:len(rest)-len(final)], ";")
	first, _ := strconv.Atoi(parameters[0])
	switch {
	case len(prefix) > 1 || len(final) > 2 || strings.ContainsAny(final[:len(final)-1], "0123456789:;<=>?"):
		return ""
	case final == "h" || final == "l":
		return g.modes(prefix, parameters, final)
	case final == "t" && (prefix != "" || !slices.Contains([]int{14, 16, 18, 22, 23}, first)): // the others move the window, or report its title
		return ""
	case slices.Contains([]string{"i", "*y", "#|", `"p`, "*z", "$w", "$}", "$~", ",|", ",}"}, final), prefix == "?" && final == "r":
		return ""
	}
	return sequence
}

func (g *Guard) modes(prefix string, parameters []string, final string) (out string) {
	kept := slices.DeleteFunc(parameters, func(parameter string) bool {
		mode, err := strconv.Atoi(parameter)
		switches := prefix == "?" && g.Nested && slices.Contains(screenModes, mode)
		if switches {
			out = "\x1b[H\x1b[2J"
		}
		return err != nil || switches || slices.Contains(refusedModes, mode)
	})
	if len(kept) > 0 {
		out += "\x1b[" + prefix + strings.Join(kept, ";") + final
	}
	return out
}

// passes judges a string by its kind and its content.
func (g *Guard) passes(kind byte, content string) bool {
	if kind == 'P' { // only a picture in sixels
		picture, ok := strings.CutPrefix(strings.TrimLeft(content, "0123456789;"), "q")
		return ok && !strings.ContainsFunc(picture, func(r rune) bool { return (r < ' ' || r > '~') && r != '\n' && r != '\r' })
	}
	if kind != ']' || !utf8.ValidString(content) || strings.ContainsFunc(content, unicode.IsControl) {
		return false
	}
	switch command, rest, _ := strings.Cut(content, ";"); command {
	case "0", "1", "2", "8", "12", "22", "66", "99", "104", "110", "111", "112", "133", "777": // titles, links, the cursor and notifications
		return true
	case "9": // with a number first it is a command to some terminals, of which 4 shows progress
		number, _, _ := strings.Cut(rest, ";")
		return number == "4" || strings.Trim(number, "0123456789") != ""
	case "4", "10", "11", "13", "14", "15", "16", "17", "19": // colours may be asked for, and not set
		return strings.Trim(rest, "0123456789;?") == "" && strings.HasSuffix(rest, "?") && (command == "4" || strings.Trim(rest, ";?") == "")
	case "52":
		return g.copies(rest)
	}
	return false
}

// copies lets text be put on the clipboard, if pasting it would press no key but Enter and Tab, and hand over no file.
func (g *Guard) copies(argument string) bool {
	places, encoded, _ := strings.Cut(argument, ";")
	text, err := base64.StdEncoding.DecodeString(encoded)
	presses := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t' }
	if err != nil || strings.Trim(places, "cpqs01234567") != "" || strings.ContainsFunc(string(text), presses) {
		return false
	}
	for _, pasted := range []string{string(text), strings.ReplaceAll(string(text), "\n", "\r")} {
		if slices.ContainsFunc(desktop.Dropped(pasted), func(file string) bool { return g.Project == "" || !hostpath.Within(g.Project, filepath.Clean(file)) }) {
			return false
		}
	}
	return true
}
