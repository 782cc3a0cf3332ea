package mask

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
)

const value = `sk-dummy/0123+456"789`

var masker = Masker{}.With(value)

func TestSpellings(t *testing.T) {
	texts := []string{value, url.QueryEscape(value), `sk-dummy\/0123+456\"789`}
	for _, before := range []string{"", "a", "ab"} {
		texts = append(texts, base64.StdEncoding.EncodeToString([]byte(before+value+"after")))
	}
	for _, text := range texts {
		if got := masker.String("<" + text + ">"); len(got) != len(text)+2 || !strings.Contains(got, strings.Repeat("*", len(value))) || got[0] != '<' {
			t.Errorf("%s became %s", text, got)
		}
	}
	if got := (Masker{}).With("text").String("some text"); got != "some text" {
		t.Errorf("a short value spoiled a reply: %q", got)
	}
}

func TestHeaderNames(t *testing.T) {
	h := http.Header{}
	h.Set("X-secret-value", "1")
	h.Set("X-Other", "secret-value")
	Masker{}.With("secret-value").Header(h)
	if len(h) != 1 || h.Get("X-Other") != "************" {
		t.Errorf("got %v", h)
	}
}

func TestHoldingBackDoesNotTellARightGuessFromAWrongOne(t *testing.T) {
	for _, guess := range []string{"sk-dummy/0", "sk-dummy/1", "sk-dXXXXXX"} {
		got, _ := io.ReadAll(masker.Reader(io.MultiReader(strings.NewReader("echo "+guess), iotest.ErrReader(io.ErrUnexpectedEOF))))
		if string(got) != "echo " {
			t.Errorf("of %q, %q got through", guess, got)
		}
	}
}

// However a stream is cut, it keeps its length and loses the secret, and other text is untouched.
func FuzzReader(f *testing.F) {
	for cut := range len(value) + 2 {
		f.Add("a sk-d", "sk-\n", uint16(cut))
	}
	f.Add(strings.Repeat("x", 32<<10-5), "", uint16(1<<15))
	f.Fuzz(func(t *testing.T, before, after string, size uint16) {
		text := before + value + after
		var parts []io.Reader
		for rest := text; rest != ""; {
			n := min(len(rest), int(size)+1)
			parts, rest = append(parts, strings.NewReader(rest[:n])), rest[n:]
		}
		got, err := io.ReadAll(masker.Reader(io.MultiReader(parts...)))
		if err != nil || len(got) != len(text) || bytes.Contains(got, []byte(value)) {
			t.Fatalf("%q became %q, %v", text, got, err)
		}
		want := masker.String(text)
		for i := range got {
			if got[i] != want[i] && (want[i] != '*' || got[i+head-1] != '*' && got[i+head-2] != '*' && got[i+1] != '*') {
				t.Fatalf("%q became %q, want %q", text, got, want)
			}
		}
	})
}
