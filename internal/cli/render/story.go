package render

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/history/receipt"
)

// Limits on the page's turns. Their files and lines come on top of those of the whole run.
const (
	maxTurns        = 500
	maxTurnFiles    = 50
	maxTurnCommands = 200
	// openTurns is how many turns there may be for all to be shown without a click.
	openTurns = 3
)

// A story is the turns on the page.
type story struct {
	Turns []turn
	Open  bool
	// Earlier counts the turns before the first that is listed.
	Earlier int
}

// A turn is a line that opens to the whole.
type turn struct {
	receipt.Turn
	Clock, Headline, Cost, State string
	IsCommand                    bool
	// Gist is the second line, and Refused counts the hosts that it flags.
	Gist    string
	Refused int
	// Whole is the prompt, unless the headline has it all.
	Whole        string
	MoreCommands int
	Files        fileList
	Hosts        [][2]string
}

// newStory gives the latest turns the first call on the page's room.
func newStory(r *receipt.Report) (s story) {
	if !worthTelling(r.Turns) {
		return s
	}
	s.Earlier, s.Open = max(0, len(r.Turns)-maxTurns), len(r.Turns) <= openTurns
	lines, files := 0, 0
	for _, told := range slices.Backward(r.Turns[s.Earlier:]) {
		t := newTurn(told, r)
		t.Files = fileList{most: min(maxTurnFiles, maxFiles-files)}
		before := lines
		for _, c := range told.Changed {
			t.Files.add(c, &lines)
		}
		t.Files.open(lines-before <= openLines/10)
		files, s.Turns = files+len(t.Files.Files), append(s.Turns, t)
	}
	slices.Reverse(s.Turns)
	return s
}

func newTurn(told receipt.Turn, r *receipt.Report) turn {
	t := turn{
		Turn: told, Clock: clockOver(r.Ended.Sub(r.Started), told.Started), Headline: headline(told, 110),
		Cost: cost(told.Usage), State: undoneText(told), IsCommand: isCommand(told),
	}
	if prompt := strings.TrimSpace(t.Prompt); prompt != t.Headline {
		t.Whole = prompt
	}
	var gist, names []string
	for _, c := range withoutGit(t.Changed) {
		names = append(names, shorten(path.Base(c.Path), 40))
	}
	gist = append(gist, cmp.Or(receipt.Some(names), filesOf(told), "no change"))
	if n := len(t.Commands); n > 0 && !t.IsCommand {
		gist = append(gist, receipt.Count(n, "command"))
	} else if n == 1 && t.Headline == "$ "+t.Commands[0] {
		t.Commands = nil
	}
	t.Gist, t.MoreCommands = strings.Join(gist, " · "), max(0, len(t.Commands)-maxTurnCommands)
	t.Commands = t.Commands[:len(t.Commands)-t.MoreCommands]
	for i, h := range t.Network {
		if !h.Allowed {
			t.Refused++
		}
		if i < maxTurnFiles {
			t.Hosts = append(t.Hosts, [2]string{hostVerb(h), h.Address()})
		}
	}
	return t
}
