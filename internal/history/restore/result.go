package restore

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
)

// A Result says what happened to each path, named as in a receipt.
type Result struct {
	// Done are the paths that were changed.
	Done []string
	// Merged are those of them that have others' edits in them too.
	Merged []string `json:",omitempty"`
	// Held are those that were changed only among the held changes, and not on the host.
	Held []string `json:",omitempty"`
	// Runnable are those that Apply took from a review, and that are held in any sandbox.
	Runnable []string
	// Branches have the commits that Apply could not put where the sandbox had them.
	Branches []Branch `json:",omitempty"`
	// Lost are those whose version a full disk had no room to keep, so that Redo cannot bring it back.
	Lost []string `json:",omitempty"`
	// Kept are the paths that were left alone on purpose, in whole or in part, and Failed those that could not be changed.
	Kept, Failed []Problem
	// Forcible says that some were kept for the sake of edits that Force would overwrite.
	Forcible bool `json:",omitempty"`
	// Conversation says that the agent's conversation was changed.
	Conversation bool `json:",omitempty"`
	// Dir is the folder of the undo or rewind, if it changed anything.
	Dir string `json:"-"`
}

// A Problem is a path that was not changed, and why.
type Problem struct {
	Path, Reason string
}

// A refusal is why a path was left alone on purpose.
type refusal string

func (r refusal) Error() string { return string(r) }

func isRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}

const (
	errEdited    refusal = "changed since"
	errLaterTurn refusal = "conflicts with a later turn"
	errPartly    refusal = "it is back to your version, and the sandbox's earlier changes conflict with that"
	errNotEmpty  refusal = "has other files in it"
	errNoFolder  refusal = "something else is in the place of its folder"
	errNoCopy    refusal = "its content was never stored, and is no longer in the folder"
)

// add notes the outcome of one folder's targets.
func (r *Result) add(targets []*target, name func(string) string) {
	// A folder that is kept for the sake of a listed path needs no line of its own.
	explained, listed := map[string]bool{}, map[string]bool{}
	for _, t := range targets {
		for dir := t.path; t.err != nil && dir != "."; {
			dir = path.Dir(dir)
			explained[dir] = true
		}
	}
	for _, t := range targets {
		if t.err == nil && t.changed && path.Base(t.path) != partial {
			for list, is := range map[*[]string]bool{&r.Done: true, &r.Merged: t.want.Merged(), &r.Held: t.inStore, &r.Lost: t.lost} {
				if is {
					*list = append(*list, name(t.path))
				}
			}
		}
		err := cmp.Or(t.err, t.shortfall)
		if err == nil && t.reversal != nil && t.reversal.stopped {
			err = errPartly
		}
		switch reason, refused := errors.AsType[refusal](err); {
		case err == nil, reason == errNotEmpty && explained[t.path], refused && t.quiet:
		case refused:
			if p := cmp.Or(t.listAs, t.path); !listed[p] {
				listed[p], r.Forcible = true, r.Forcible || reason == errEdited || reason == errLaterTurn || reason == errPartly && !t.unforced
				r.Kept = append(r.Kept, Problem{name(p), string(reason)})
			}
		default:
			r.Failed = append(r.Failed, Problem{name(t.path), cause(err)})
		}
	}
}

// addConversation is add for a folder of the agent's, whose files mean nothing to the user.
func (r *Result) addConversation(targets []*target) {
	var own Result
	own.add(targets, func(string) string { return "the agent's conversation" })
	r.Conversation = r.Conversation || len(own.Done) > 0
	r.Kept, r.Failed = append(r.Kept, own.Kept[:min(len(own.Kept), 1)]...), append(r.Failed, own.Failed[:min(len(own.Failed), 1)]...)
}

// cause drops the path from an error, since a Problem has it already.
func cause(err error) string {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // A wrapper's words are to stay.
		return cause(pathErr.Err)
	}
	return err.Error()
}
