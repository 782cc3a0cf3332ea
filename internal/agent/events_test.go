package agent

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// Each stream is shortened from the real program's output.
var streams = map[string]string{
	"claude": `{"type":"system","subtype":"init","session_id":"s-1"}
{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Bash","input":{"command":"make"}}]}}
{"type":"user","message":{"role":"user","content":[{"type":"tool_result","content":"ok"}]}}
{"type":"assistant","message":{"content":[{"type":"text","text":"All done."}]}}
{"type":"result","is_error":true,"result":"spent"}`,
	"opencode": `{"type":"step_start","sessionID":"s-1","part":{"type":"step-start"}}
{"type":"tool_use","part":{"tool":"bash","state":{"input":{"command":"make"},"output":"ok"}}}
{"type":"text","part":{"text":"All done."}}
{"type":"error","error":{"name":"APIError","data":{"message":"spent"}}}`,
	"codex": `{"type":"thread.started","thread_id":"s-1"}
{"type":"item.started","item":{"type":"command_execution","command":"make"}}
{"type":"item.completed","item":{"type":"command_execution","command":"make"}}
{"type":"item.completed","item":{"type":"agent_message","text":"All done."}}
{"type":"error","message":"Reconnecting"}
{"type":"turn.failed","error":{"message":"spent"}}`,
	"gemini": `{"type":"init","session_id":"s-1"}
{"type":"message","role":"user","content":"do it"}
{"type":"tool_use","tool_name":"run_shell_command","parameters":{"command":"make"}}
{"type":"message","role":"assistant","content":"All ","delta":true}
{"type":"message","role":"assistant","content":"done.","delta":true}
{"type":"result","status":"error","error":{"message":"spent"}}`,
}

func readEvents(r io.Reader) (all []Event) {
	e := &Events{On: func(event Event) { all = append(all, event) }}
	_, _ = io.Copy(e, r)
	_ = e.Close()
	return all
}

func TestEveryAgentsEventsReadAlike(t *testing.T) {
	want := []Event{{Session: "s-1"}, {Action: "$ make"}, {Text: "All done."}, {Failure: "spent"}}
	for name, stream := range streams {
		if got := readEvents(iotest.OneByteReader(strings.NewReader(stream))); !slices.Equal(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestOtherOutputIsTextAndHugeEventsAreSkipped(t *testing.T) {
	got := readEvents(strings.NewReader("plain\n\n" + `{"type":"text","x":"` + strings.Repeat("x", 3*maxLine) + "\"}\n" + `{"type":"init","session_id":"--flag"}` + "\nlast"))
	if !slices.Equal(got, []Event{{Text: "plain"}, {Text: "last"}}) {
		t.Errorf("got %.200v", got)
	}
}

func FuzzEvents(f *testing.F) {
	for _, stream := range streams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		for _, e := range readEvents(strings.NewReader(stream)) {
			if strings.HasPrefix(e.Session, "-") || strings.ContainsAny(e.Session, " /\n\x00") {
				t.Fatalf("session %q is unfit to be an argument", e.Session)
			}
		}
	})
}
