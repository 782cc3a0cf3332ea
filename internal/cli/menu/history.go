package menu

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
)

const noReceipt = "This sandbox has no receipt on this computer."

func (v visit) shell() string {
	return v.run("exec", v.sandbox.Record().Name)
}

func (v visit) changes() string {
	if v.receipt == nil {
		return noReceipt
	}
	return v.run("diff", v.receipt.ID)
}

func (v visit) takeBack() string {
	if v.receipt == nil {
		return noReceipt
	}
	v.Show("Looking at the turns…")
	if err := v.host.Fetch(v.ctx, v.receipt, nil); err != nil {
		return err.Error()
	}
	turns, err := v.receipt.Story()
	if err != nil {
		return err.Error()
	}
	if turns = slices.DeleteFunc(turns, func(t receipt.Turn) bool { return t.Number == 0 || t.Prompt == "" && len(t.Changed) == 0 }); len(turns) == 0 {
		return "There is no turn to take back yet."
	}
	slices.Reverse(turns)
	var lines []string
	for _, t := range turns {
		lines = append(lines, describe(t))
	}
	i := v.choose("Take back which turn? The latest is first.", lines)
	if i < 0 {
		return ""
	}
	number, before := turns[i].Number, append(turns, receipt.Turn{})[i+1].Number
	switch v.ask("Take back this turn?", "  "+lines[i],
		"  u  undo what it did to files; other turns and the conversation stay",
		"  r  rewind to before it: the files, the machine and the conversation, and every later turn too") {
	case 'u':
		return v.run("undo", v.receipt.ID, "--turn", strconv.Itoa(number))
	case 'r':
		return v.run("rewind", v.receipt.ID, strconv.Itoa(before))
	}
	return ""
}

func describe(t receipt.Turn) string {
	text := t.Prompt
	if text == "" && len(t.Commands) > 0 {
		text = t.Commands[0]
	}
	return fmt.Sprintf("turn %d, %s, %s: %.100s", t.Number, t.Started.Local().Format(time.TimeOnly), receipt.Count(len(t.Changed), "change"), strings.Join(strings.Fields(text), " "))
}
