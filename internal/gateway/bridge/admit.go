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

// A receipt has room for this many calls, of which it keeps this many bytes. Further calls are refused.
const (
	MaxCalls     = 20_000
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
		var result object
		if json.Unmarshal(message.(*jsonrpc.Response).Result, &result) == nil && result["roots"] != nil {
			return errors.New("the host answers for the roots")
		}
		return nil
	}
	params, err := readParams(r.Params)
	if err != nil {
		return err
	}
	if capabilities, err := readParams(params["capabilities"]); err == nil && capabilities["roots"] != nil {
		delete(capabilities, "roots")
		params["capabilities"], _ = json.Marshal(capabilities)
	}
	if params != nil {
		r.Params, _ = json.Marshal(params)
	}
	if slices.Contains(housekeeping, r.Method) {
		return nil
	}
	if b.calls.Add(1) > MaxCalls {
		return fmt.Errorf("the sandbox has made %d calls to %s, which is the limit", MaxCalls, b.Name)
	}
	var name, uri string
	_, _ = json.Unmarshal(params["name"], &name), json.Unmarshal(params["uri"], &uri)
	b.Events.Record(event.Event{Call: &event.Call{
		Server: b.Name, Method: cut(r.Method, maxName), Name: cut(cmp.Or(name, uri), maxName), Arguments: cut(string(params["arguments"]), maxArguments),
	}})
	return nil
}

// readParams refuses a key that a server which ignores case would take for another.
func readParams(text json.RawMessage) (params object, err error) {
	if len(text) > 0 && json.Unmarshal(text, &params) != nil {
		return nil, errors.New("the parameters are no object")
	}
	for key := range params {
		for _, known := range []string{"name", "uri", "arguments", "capabilities", "roots"} {
			if key != known && strings.EqualFold(key, known) {
				return nil, fmt.Errorf("write %s in small letters", known)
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
