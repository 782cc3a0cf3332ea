package login

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
)

const (
	renewalsVersion = 1
	// maxSpent is how many refreshes a sandbox may miss, as one that is saved does.
	maxSpent = 5000
	// margin is more than the time before a token's end at which an agent refreshes it.
	margin = 10 * time.Minute
)

type object = map[string]json.RawMessage

// A renewal is the latest refresh of one of the login's tokens. An agent may have several providers.
type renewal struct {
	Token string `json:"token"`
	// Spent holds the hashes of the tokens before it.
	Spent  []string  `json:"spent"`
	Answer object    `json:"answer"`
	Until  time.Time `json:"until"`
}

type renewals struct {
	Version int       `json:"version"`
	List    []renewal `json:"list"`
}

// state is the login and its renewals, while the lock is held.
type state struct {
	Shared
	renewals
	content []byte
}

// besidePath names a file outside the folder that a sign-in writes to.
func (s Shared) besidePath(suffix string) string { return filepath.Dir(s.Path) + "." + suffix }

func (s Shared) load() (st state, err error) {
	st.Shared = s
	st.content, _ = Read(s.Path) // one that is gone has no token
	if st.renewals, err = disk.ReadJSON[renewals](s.besidePath("renewals"), renewalsVersion); errors.Is(err, fs.ErrNotExist) || errors.Is(err, disk.ErrUnwritten) {
		err = nil
	}
	st.List = slices.DeleteFunc(st.List, func(r renewal) bool { return !st.has(r.Token) }) // as after a new sign-in
	return st, err
}

func (st *state) has(token string) bool {
	_, found := editTokens(st.content, token, func(object) {})
	return found
}

// find returns the token that has taken the place of the one asked with, or "" if that
// was never this login's. If it is spent, it also returns the answer that is still good.
func (st *state) find(asked string) (token string, answer []byte) {
	if st.has(asked) {
		return asked, nil
	}
	for _, r := range st.List {
		if !slices.Contains(r.Spent, hash(asked)) {
			continue
		}
		if left := time.Until(r.Until); left > margin {
			r.Answer["expires_in"] = number(int64(left.Seconds()))
			answer, _ = json.Marshal(r.Answer)
		}
		return r.Token, answer
	}
	return "", nil
}

// renew stores the provider's answer to a refresh with token.
func (st *state) renew(token string, answer []byte) error {
	next := renewal{Token: token}
	if json.Unmarshal(answer, &next.Answer) != nil || text(next.Answer["access_token"]) == "" {
		return nil // the agent reports it
	}
	var seconds float64
	if json.Unmarshal(next.Answer["expires_in"], &seconds) != nil {
		seconds = time.Hour.Seconds()
	}
	next.Until = time.Now().Add(time.Duration(seconds) * time.Second)
	if i := slices.IndexFunc(st.List, func(r renewal) bool { return r.Token == token }); i >= 0 {
		next.Spent, st.List = st.List[i].Spent, slices.Delete(st.List, i, i+1)
	}
	if rotated := text(next.Answer["refresh_token"]); rotated != "" && rotated != token {
		next.Token, next.Spent = rotated, append(next.Spent[max(0, len(next.Spent)-maxSpent):], hash(token))
	}
	content, _ := editTokens(st.content, token, next.update)
	st.Version, st.List = renewalsVersion, append(st.List, next)
	if err := errors.Join(disk.WriteDurably(st.Path, json.RawMessage(content)), disk.WriteDurably(st.besidePath("renewals"), st.renewals)); err != nil {
		return fmt.Errorf("cannot store the refreshed login: %w", err)
	}
	return nil
}

// update puts the new values under the names that the agents give them.
func (r renewal) update(tokens object) {
	for name := range tokens {
		var value json.RawMessage
		switch plain(name) {
		case "refresh", "refreshtoken":
			value = r.Answer["refresh_token"]
		case "access", "accesstoken":
			value = r.Answer["access_token"]
		case "idtoken":
			value = r.Answer["id_token"]
		case "expires", "expiresat", "expirydate":
			value = number(r.Until.UnixMilli())
		}
		if value != nil && string(value) != "null" {
			tokens[name] = value
		}
	}
}

// editTokens calls edit for the object, at any depth, that has this refresh token.
func editTokens(content []byte, token string, edit func(object)) (edited []byte, found bool) {
	var o object
	if json.Unmarshal(content, &o) != nil {
		return content, false
	}
	for name, value := range o {
		if key := plain(name); (key == "refresh" || key == "refreshtoken") && text(value) == token {
			edit(o)
			found = true
		} else {
			o[name], found = editTokens(value, token, edit)
		}
		if !found {
			continue
		}
		if _, dated := o["last_refresh"]; dated {
			o["last_refresh"], _ = json.Marshal(time.Now().UTC())
		}
		edited, _ = json.Marshal(o)
		return edited, true
	}
	return content, false
}

func plain(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func hash(token string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(token))) }

func number(n int64) json.RawMessage { return strconv.AppendInt(nil, n, 10) }

// text returns a JSON string's value, or "".
func text(value json.RawMessage) (s string) {
	_ = json.Unmarshal(value, &s)
	return s
}
