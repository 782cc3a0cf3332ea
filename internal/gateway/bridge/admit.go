package bridge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/jetable/jetable/internal/host/event"
)

// A receipt has room for this many bytes of one sandbox's calls, of each of which it keeps the start. Further calls are refused.
const (
	maxRecorded  = 100 << 20
	maxName      = 200
	maxArguments = 1000
)

type object = map[string]json.RawMessage

// housekeeping are the methods that have the server do nothing.
var housekeeping = []string{
	"initialize", "server/discover", "ping", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "logging/setLevel",
	"notifications/initialized", "notifications/cancelled", "notifications/progress",
}

// admit records a message of the guest, and spells it anew, so that the server reads what was recorded.
func (b *Bridge) admit(message jsonrpc.Message) error {
	r, ok := message.(*jsonrpc.Request)
	if !ok {
		return refuseRoots(message.(*jsonrpc.Response).Result)
	}
	params, err := readParams(r.Params)
	if err != nil {
		return err
	}
	answers, err := readParams(params["inputResponses"])
	for _, answer := range answers {
		err = errors.Join(err, refuseRoots(answer))
	}
	capabilities, unclear := readParams(params["capabilities"])
	if err := errors.Join(err, unclear); err != nil {
		return err
	}
	if answers != nil {
		params["inputResponses"], _ = json.Marshal(answers)
	}
	if capabilities["roots"] != nil {
		delete(capabilities, "roots")
		params["capabilities"], _ = json.Marshal(capabilities)
	}
	if params != nil {
		r.Params, _ = json.Marshal(params)
	}
	if slices.Contains(housekeeping, r.Method) {
		return nil
	}
	var name, uri string
	_, _ = json.Unmarshal(params["name"], &name), json.Unmarshal(params["uri"], &uri)
	call := event.Event{Call: &event.Call{
		Server: b.Name, Method: cut(r.Method, maxName), Name: cut(cmp.Or(name, uri), maxName), Arguments: cut(string(params["arguments"]), maxArguments),
	}}
	if line, _ := json.Marshal(call); b.Recorded.Add(int64(len(line))+32) > maxRecorded {
		return errors.New("the receipt has no room for more calls; start another sandbox")
	}
	b.Events.Record(call)
	return nil
}

func refuseRoots(answer json.RawMessage) error {
	if result, err := readParams(answer); err != nil || result["roots"] != nil {
		return errors.New("a sandbox has no roots on this computer")
	}
	return nil
}

// readParams refuses a key that a server which ignores case would take for another.
func readParams(text json.RawMessage) (params object, err error) {
	if len(text) > 0 && json.Unmarshal(text, &params) != nil {
		return nil, errors.New("the parameters are no object")
	}
	for key := range params {
		for _, known := range []string{"name", "uri", "arguments", "capabilities", "roots", "inputResponses"} {
			if key != known && strings.EqualFold(key, known) {
				return nil, fmt.Errorf("write %s just so", known)
			}
		}
	}
	return params, nil
}

func cut(text string, most int) string {
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
