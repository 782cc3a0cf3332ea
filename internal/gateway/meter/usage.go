package meter

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
)

// maxCount keeps sums from overflowing, whatever a server claims.
const maxCount = 1 << 40

// tokens are counts that do not overlap, except that longWrite is part of cacheWrite.
type tokens struct {
	input, cacheRead, cacheWrite, output int64
	longWrite                            int64 // cached for an hour
}

func (t tokens) total() int64 { return t.input + t.cacheRead + t.cacheWrite + t.output }

// A reading is what the documents of one reply have said so far.
type reading struct {
	model    string
	tokens   tokens
	counted  bool // some usage was seen
	complete bool // and it was the final one
	failed   bool // an error came inside the stream
	// deltaBytes measures the output that was streamed.
	deltaBytes int64
}

// document is a reply or an event, of any of the APIs.
type document struct {
	Type     string          `json:"type"`
	Model    string          `json:"model"`
	Usage    *usage          `json:"usage"`
	Message  *document       `json:"message"`  // Anthropic's message_start
	Response *document       `json:"response"` // OpenAI's Responses, Gemini's Code Assist
	Delta    json.RawMessage `json:"delta"`
	Choices  choices         `json:"choices"`

	ModelVersion  string       `json:"modelVersion"`
	UsageMetadata *geminiUsage `json:"usageMetadata"`
}

// each decodes the elements of an array one at a time, since a slice of them
// could be a hundred times the size of the text. Anything else has none.
func each[T any](data []byte, visit func(T)) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if token, _ := decoder.Token(); token != json.Delim('[') {
		return
	}
	var element, zero T
	for decoder.More() {
		element = zero
		err := decoder.Decode(&element)
		if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped {
			return
		}
		visit(element)
	}
}

// choices is what matters of OpenAI's array.
type choices struct{ deltaBytes int64 }

func (c *choices) UnmarshalJSON(data []byte) error {
	type choice struct {
		Delta json.RawMessage `json:"delta"`
	}
	each(data, func(one choice) { c.deltaBytes += int64(len(one.Delta)) })
	return nil
}

// iterations is the sum of the steps of one call.
type iterations struct {
	sum    tokens
	stated bool
}

func (i *iterations) UnmarshalJSON(data []byte) error {
	*i = iterations{}
	each(data, func(step counts) {
		var s tokens
		step.update(&s)
		i.stated, i.sum = true, tokens{clamp(i.sum.input + s.input), clamp(i.sum.cacheRead + s.cacheRead), clamp(i.sum.cacheWrite + s.cacheWrite),
			clamp(i.sum.output + s.output), clamp(i.sum.longWrite + s.longWrite)}
	})
	return nil
}

type usage struct {
	counts
	Iterations iterations `json:"iterations"`
}

type counts struct {
	Input  *int64 `json:"input_tokens"`
	Output *int64 `json:"output_tokens"`

	// Anthropic, whose input leaves out what is cached.
	CacheRead     *int64 `json:"cache_read_input_tokens"`
	CacheWrite    *int64 `json:"cache_creation_input_tokens"`
	CacheCreation struct {
		Long *int64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`

	// OpenAI, whose input includes it.
	InputDetails  *details `json:"input_tokens_details"`
	Prompt        *int64   `json:"prompt_tokens"`
	PromptDetails *details `json:"prompt_tokens_details"`
	Completion    *int64   `json:"completion_tokens"`
}

type details struct {
	Cached  int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

type geminiUsage struct {
	Prompt     int64 `json:"promptTokenCount"`
	Cached     int64 `json:"cachedContentTokenCount"`
	ToolPrompt int64 `json:"toolUsePromptTokenCount"`
	Candidates int64 `json:"candidatesTokenCount"`
	Thoughts   int64 `json:"thoughtsTokenCount"`
}

func clamp(n int64) int64 { return min(max(n, 0), maxCount) }

// add reads one JSON document, or an array of them, and reports whether the counts changed.
// A field of an unexpected type is passed over.
func (r *reading) add(data []byte) bool {
	before := r.tokens
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		each(data, r.addDocument)
	} else {
		var d document
		_ = json.Unmarshal(data, &d)
		r.addDocument(d)
	}
	return r.tokens != before
}

func (r *reading) addDocument(d document) {
	r.failed = r.failed || d.Type == "error" || d.Type == "response.failed"
	r.deltaBytes += int64(len(d.Delta)) + d.Choices.deltaBytes
	opening := d.Type == "message_start"
	if inner := cmp.Or(d.Response, d.Message); inner != nil && d.Usage == nil && d.UsageMetadata == nil {
		d = *inner
	}
	r.model = cmp.Or(d.Model, d.ModelVersion, r.model)
	if g := d.UsageMetadata; g != nil && *g != (geminiUsage{}) {
		r.tokens = tokens{
			input:     clamp(clamp(g.Prompt)-clamp(g.Cached)) + clamp(g.ToolPrompt),
			cacheRead: clamp(g.Cached),
			output:    clamp(g.Candidates) + clamp(g.Thoughts),
		}
		r.counted, r.complete = true, true
	} else if d.Usage != nil {
		d.Usage.update(&r.tokens)
		r.counted, r.complete = true, !opening
	}
}

// update overwrites the counts that u states: in a stream they are running totals.
func (u counts) update(t *tokens) {
	set := func(count *int64, stated *int64) {
		if stated != nil {
			*count = clamp(*stated)
		}
	}
	set(&t.input, cmp.Or(u.Input, u.Prompt))
	set(&t.output, cmp.Or(u.Output, u.Completion))
	set(&t.cacheRead, u.CacheRead)
	set(&t.cacheWrite, u.CacheWrite)
	set(&t.longWrite, u.CacheCreation.Long)
	if d := cmp.Or(u.InputDetails, u.PromptDetails); d != nil {
		t.cacheRead, t.cacheWrite = clamp(d.Cached), clamp(d.Written)
		t.input = clamp(t.input - t.cacheRead - t.cacheWrite)
	}
}

func (u usage) update(t *tokens) {
	u.counts.update(t)
	// With compaction on the server, those figures leave some steps out.
	if sum := u.Iterations.sum; u.Iterations.stated {
		sum.longWrite = max(sum.longWrite, t.longWrite)
		*t = sum
	}
}
