package job

import (
	"bytes"
	"strings"
	"testing"
)

func TestTheAgentsWordsStayTextAndBounded(t *testing.T) {
	var log bytes.Buffer
	d := display{log: &log}
	d.quote("\x1b[2Jone\n12:00:00 done after 1s")
	if lines := strings.Split(log.String(), "\n"); lines[0][8:] != `   | \x1b[2Jone` || lines[1][8:] != "   | 12:00:00 done after 1s" {
		t.Errorf("got %q", lines)
	}

	flood := strings.Repeat(strings.Repeat("x", 3000)+"\n", 50)
	for range 500 {
		d.quote(flood)
	}
	d.say("the outcome")
	if text := log.String(); len(text) > maxLog+1<<20 || strings.Count(text, "the log is full") != 1 || !strings.HasSuffix(text, "the outcome\n") {
		t.Errorf("the log has %d bytes, and ends %q", len(text), text[len(text)-200:])
	}
}
