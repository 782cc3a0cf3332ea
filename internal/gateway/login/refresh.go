package login

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
)

// patience bounds a refresh. The guest cannot cut one short, since the old token may be spent by then.
const patience = 30 * time.Second

// Concerns reports whether the login is renewed at this host.
func (s Shared) Concerns(host string) bool {
	return slices.ContainsFunc(s.Refresh, func(endpoint string) bool { return strings.HasPrefix(endpoint, host+"/") })
}

// Renew answers r, a request to host, if it asks to refresh this login. Otherwise it returns nil, and r is as it was.
//
// A provider takes each refresh token once. So a sandbox whose token another has
// spent gets the answer that the other got, or a refresh with the newest token.
func (s Shared) Renew(r *http.Request, host string, provider http.RoundTripper) (*http.Response, error) {
	if r.Method != http.MethodPost || !slices.Contains(s.Refresh, host+r.URL.Path) {
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxSize))
	if err != nil {
		return nil, err
	}
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
	asked, ok := readGrant(body)
	if !ok {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), patience)
	defer cancel()
	lock, err := disk.Lock(ctx, s.besidePath("lock"), nil)
	if err != nil {
		return nil, fmt.Errorf("another sandbox is refreshing the login: %w", err)
	}
	defer lock.Close()
	state, err := s.load()
	if err != nil {
		return nil, err
	}
	token, answer := state.find(asked.fields["refresh_token"])
	if token == "" {
		return nil, nil
	} else if answer != nil {
		return reply(r, http.StatusOK, answer), nil
	}
	asked.fields["refresh_token"] = token
	status, answer, err := asked.send(ctx, "https://"+host+r.URL.Path, r.UserAgent(), provider)
	if err == nil && status == http.StatusOK {
		err = state.renew(token, answer)
	}
	if err != nil {
		return nil, err
	}
	return reply(r, status, answer), nil
}

// A grant is what is passed on of a refresh. All else that the guest sent could make the provider answer for a stranger.
type grant struct {
	fields map[string]string
	isJSON bool
}

func readGrant(body []byte) (g grant, ok bool) {
	var object map[string]json.RawMessage
	g = grant{fields: map[string]string{}, isJSON: json.Unmarshal(body, &object) == nil}
	form, _ := url.ParseQuery(string(body))
	for _, name := range []string{"grant_type", "refresh_token", "client_id", "client_secret"} { // with no scope, the provider keeps the sign-in's
		value := form.Get(name)
		if g.isJSON {
			value = text(object[name])
		}
		if value != "" {
			g.fields[name] = value
		}
	}
	return g, g.fields["grant_type"] == "refresh_token" && g.fields["refresh_token"] != ""
}

func (g grant) send(ctx context.Context, address, userAgent string, provider http.RoundTripper) (status int, answer []byte, err error) {
	form := url.Values{}
	for name, value := range g.fields {
		form.Set(name, value)
	}
	kind, body := "application/x-www-form-urlencoded", []byte(form.Encode())
	if g.isJSON {
		kind = "application/json"
		body, _ = json.Marshal(g.fields)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = http.Header{"Content-Type": {kind}, "Accept": {"application/json"}, "User-Agent": {userAgent}}
	response, err := provider.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	answer, err = io.ReadAll(io.LimitReader(response.Body, maxSize))
	return response.StatusCode, answer, errors.Join(err, response.Body.Close())
}

func reply(r *http.Request, status int, body []byte) *http.Response {
	return &http.Response{
		StatusCode: status, Request: r, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}
