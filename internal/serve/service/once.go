package service

import (
	"encoding/json"
	"errors"
	"slices"
)

// A Request tells a create that is repeated from a new one. The client chooses
// the Key, and Create stores only hashes of that and of what was Asked.
type Request struct {
	Key   string `json:"key"`
	Asked string `json:"asked"`
}

// repeated refuses a reservation for a sandbox that has been made.
type repeated struct{ Sandbox }

func (repeated) Error() string { return "the sandbox was made by an earlier request" }

func (t Tenant) requestFor(s Sandbox) Request {
	if s.Request.Key == "" {
		return Request{}
	}
	vault := t.service.Backend.Vault()
	text, _ := json.Marshal(s) // it came as JSON
	return Request{vault.Derive("request key", t.Name+" "+s.Request.Key), vault.Derive("request", string(text))}
}

func (r Request) checkNew(tenant string, sandboxes []Sandbox, others []Reservation) error {
	if r.Key == "" {
		return nil
	}
	made := slices.IndexFunc(sandboxes, func(s Sandbox) bool { return s.Owner == tenant && s.Request.Key == r.Key })
	making := slices.IndexFunc(others, func(other Reservation) bool { return other.Request.Key == r.Key })
	switch {
	case made >= 0 && sandboxes[made].Request == r:
		return repeated{sandboxes[made]}
	case made >= 0, making >= 0 && others[making].Request != r:
		return &Error{Kind: Conflict, Code: "idempotency_request_mismatch", Message: "this idempotency key was used for another request; give each its own"}
	case making >= 0:
		return &Error{Kind: Conflict, Code: "idempotency_in_progress", Message: "the first request with this idempotency key is still under way; try again", Again: true}
	}
	return nil
}

// orEarlier returns the sandbox that err says was made already.
func orEarlier(err error) (Sandbox, error) {
	if earlier, ok := errors.AsType[repeated](err); ok {
		return earlier.Sandbox, nil
	}
	return Sandbox{}, err
}
