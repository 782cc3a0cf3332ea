package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
)

// maxLine bounds what is kept of one line of an agent's output.
const maxLine = 1 << 20

// An Event is one thing that a headless agent reports. It comes from the
// guest: it may be false, and must be escaped wherever it is shown.
type Event struct {
	// Session identifies the conversation, and is safe as an argument.
	Session string
	// Text is what the agent said, and Action what it did.
	Text, Action string
	// Failure says why its turn failed.
	Failure string
}

// Events reads the JSON lines that the built-in agents print, and takes any
// other line for text. It calls On from Write and Close.
type Events struct {
	On      func(Event)
	pending []byte
	speech  string // an unfinished line of streamed text
}

func (e *Events) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		e.pending = append(e.pending, part[:min(len(part), maxLine-len(e.pending))]...)
		if bytes.HasSuffix(part, []byte("\n")) {
			e.endLine()
		}
	}
	return len(p), nil
}

// Close reports what is left.
func (e *Events) Close() error {
	e.endLine()
	e.endSpeech()
	return nil
}

func (e *Events) endSpeech() {
	if text := e.speech; text != "" {
		e.speech = ""
		e.On(Event{Text: text})
	}
}

func (e *Events) endLine() {
	text := bytes.TrimSpace(e.pending)
	e.pending = e.pending[:0]
	var l line
	// A field of another shape is an error, but leaves the others filled in.
	_ = json.Unmarshal(text, &l)
	switch {
	case l.Type == "message" && l.Role == "assistant":
		if e.speech += l.Content; strings.HasSuffix(e.speech, "\n") || len(e.speech) > 4096 {
			e.endSpeech()
		}
	case l.Type != "":
		e.endSpeech()
		if event := l.event(); event != (Event{}) {
			e.On(event)
		}
	case len(text) > 0 && (len(text) < maxLine || text[0] != '{'):
		e.On(Event{Text: string(text)})
	}
}

// A line has the fields of all four agents' formats, which do not clash.
type line struct {
	Type string

	// Claude Code
	SessionID string `json:"session_id"`
	IsError   bool   `json:"is_error"`
	Result    string
	Subtype   string
	Message   struct {
		Content []struct {
			Type, Text, Name string
			Input            input
		}
	}
	// OpenCode
	OpenCodeID string `json:"sessionID"`
	Part       struct {
		Text, Tool string
		State      struct{ Input input }
	}
	// Codex
	ThreadID string `json:"thread_id"`
	Item     struct {
		Type, Text, Command string
		Changes             []input
	}
	// Gemini CLI
	Role, Content, Status string
	ToolName              string `json:"tool_name"`
	Parameters            input

	Error struct {
		Name, Message string
		Data          struct{ Message string }
	}
}

// input is the arguments of a tool.
type input struct {
	Command, Path, FilePath, Pattern, URL, Description string
	File                                               string `json:"file_path"`
}

func (i input) action(tool string) string {
	if i.Command != "" {
		return "$ " + i.Command
	}
	return strings.TrimSpace(strings.ToLower(tool) + " " + cmp.Or(i.File, i.FilePath, i.Pattern, i.Path, i.URL, i.Description))
}

func (l line) event() (e Event) {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if id := cmp.Or(l.SessionID, l.OpenCodeID, l.ThreadID); len(id) < 100 && strings.Trim(id, plain) == "" && !strings.HasPrefix(id, "-") {
		e.Session = id
	}
	failure := cmp.Or(l.Error.Data.Message, l.Error.Message, l.Error.Name)
	switch l.Type {
	case "assistant":
		for _, block := range l.Message.Content {
			if e.Text += block.Text; block.Type == "tool_use" {
				e.Action = block.Input.action(block.Name)
			}
		}
	case "text":
		e.Text = l.Part.Text
	case "tool_use":
		e.Action = cmp.Or(l.Part.State.Input, l.Parameters).action(cmp.Or(l.Part.Tool, l.ToolName))
	case "item.started":
		e.Action = input{Command: l.Item.Command}.action("")
	case "item.completed":
		if l.Item.Type == "agent_message" {
			e.Text = l.Item.Text
		} else if len(l.Item.Changes) > 0 {
			e.Action = l.Item.Changes[0].action("edit")
		}
	case "error", "turn.failed":
		e.Failure = failure
	case "result":
		if l.IsError || l.Status == "error" {
			e.Failure = cmp.Or(l.Result, failure, l.Subtype, "it gave no reason")
		}
	}
	return e
}
