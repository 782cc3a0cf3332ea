package service

import (
	"cmp"
	"encoding/json"
)

// secrets are what a record has only in encrypted form.
type secrets struct {
	// Private says that the sandbox has a traffic token.
	Private bool `json:"private,omitempty"`
	// These two are only for tokens that were not derived, which clients still hold.
	Token        string `json:"token,omitempty"`
	TrafficToken string `json:"traffic_token,omitempty"`

	Env     map[string]string            `json:"env,omitempty"`
	Headers map[string]map[string]string `json:"headers,omitempty"`
}

func (v Vault) seal(id, owner string, s secrets) []byte {
	data, _ := json.Marshal(s) // text always has a form in JSON
	return v.Encrypt(id+" "+owner, data)
}

func (v Vault) unseal(id, owner string, sealed []byte) (s secrets, _ error) {
	data, err := v.Decrypt(id+" "+owner, sealed)
	if err != nil {
		return s, err
	}
	return s, json.Unmarshal(data, &s)
}

// tokens returns those that come of a salt. Neither the vault nor the salt alone gives them.
func (v Vault) tokens(salt string, private bool) (token, traffic string) {
	if salt == "" {
		return "", ""
	}
	if private {
		traffic = v.Derive("traffic token", salt)
	}
	return v.Derive("token", salt), traffic
}

// Seal returns s as a backend is to store it: with no token, variable or header.
func (v Vault) Seal(s Sandbox) Sandbox {
	hidden := secrets{Private: s.TrafficToken != "", Env: s.Env, Headers: s.Network.Headers}
	if token, traffic := v.tokens(s.Salt, hidden.Private); token != s.Token || traffic != s.TrafficToken {
		hidden.Token, hidden.TrafficToken = s.Token, s.TrafficToken
	}
	s.Token, s.TrafficToken, s.Env, s.Network.Headers, s.Sealed = "", "", nil, nil, v.seal(s.ID, s.Owner, hidden)
	return s
}

// Unseal takes back Seal. What an older server stored in clear stays as it is.
func (v Vault) Unseal(s Sandbox) (Sandbox, error) {
	if s.Sealed == nil {
		return s, nil
	}
	hidden, err := v.unseal(s.ID, s.Owner, s.Sealed)
	if err != nil {
		return Sandbox{}, err
	}
	token, traffic := v.tokens(s.Salt, hidden.Private)
	s.Token, s.TrafficToken = cmp.Or(hidden.Token, token), cmp.Or(hidden.TrafficToken, traffic)
	s.Env, s.Network.Headers, s.Sealed = hidden.Env, hidden.Headers, nil
	return s, nil
}

// SealSnapshot is Seal for a snapshot. One with no variables opens in any vault.
func (v Vault) SealSnapshot(s Snapshot) Snapshot {
	if len(s.Env) > 0 {
		s.Env, s.Sealed = nil, v.seal(s.ID, s.Owner, secrets{Env: s.Env})
	}
	return s
}

// UnsealSnapshot takes back SealSnapshot.
func (v Vault) UnsealSnapshot(s Snapshot) (Snapshot, error) {
	if s.Sealed == nil {
		return s, nil
	}
	hidden, err := v.unseal(s.ID, s.Owner, s.Sealed)
	s.Env, s.Sealed = hidden.Env, nil
	return s, err
}
