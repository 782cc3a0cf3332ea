package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/secret"
	"github.com/jetable/jetable/internal/settings"
)

// addKeys brokers the user's secrets, and those of the agent's keys that they have. It gives wanted the placeholder of the first key.
func (r *Request) addKeys(d *agent.Definition, wanted *agent.Request) (err error) {
	// A key that the user has bound to a host goes there, and not to the maker's too.
	if r.Secrets, err = r.secrets(); err != nil {
		return err
	}
	for _, key := range d.Keys {
		to, err := r.endpointOf(d, key, *wanted)
		if err != nil {
			return err
		} else if pair := key.Base + "=" + to.address; to.address != "" && !slices.Contains(r.bases, pair) {
			r.bases = append(r.bases, pair)
		}
		name := cmp.Or(key.As, key.Variable)
		named := func(s gateway.Secret) bool { return s.Name == name }
		if !slices.ContainsFunc(r.Secrets, named) && !r.setsVariable(name) && reaches(r.Settings, d.Name, to.rule) {
			if err := r.addKey(d, *wanted, key, to); err != nil {
				return err
			}
		}
		i := slices.IndexFunc(r.Secrets, named)
		// Only the computer that has the login knows of it.
		if i >= 0 && r.Secrets[i].From == key.Variable && r.Secrets[i].Hosts[0] == key.Host && (r.Settings.On == "" || r.Forwarded != nil) && d.Subscribed(r.Dirs) {
			r.notice(fmt.Sprintf("%s uses your subscription, and not %s, which is billed by the token; %s uses the key", d.Title, key.Variable, keyFlag(key)))
			r.Secrets = slices.Delete(slices.Clone(r.Secrets), i, i+1)
		} else if i >= 0 {
			wanted.Placeholder = cmp.Or(wanted.Placeholder, r.Secrets[i].Placeholder)
		}
	}
	return nil
}

func (r *Request) addKey(d *agent.Definition, wanted agent.Request, key agent.Key, to endpoint) error {
	value, from, err := r.findKey(d, key)
	switch {
	case err != nil || value == "" || to.address != "" && from != key.Variable: // a sign-in's key is the maker's alone
		return err
	case to.plain:
		return fmt.Errorf("%s is plain HTTP, over which no key is brokered; use https, or let the sandbox have the key with -e %s", key.Base, key.Variable)
	case to.address != "" || from != key.Variable || r.mayBill(d, wanted, key, value):
		r.Secrets = append(r.Secrets, gateway.Secret{
			Name: cmp.Or(key.As, key.Variable), From: from, Hosts: []string{to.rule}, Local: to.local, Placeholder: gateway.Placeholder(value), Value: value,
		})
	}
	return nil
}

// findKey looks in the variable, among the stored secrets, and at what a sign-in has left.
func (r *Request) findKey(d *agent.Definition, key agent.Key) (value, from string, err error) {
	if value, err = secret.Open(r.Dirs.Config).Lookup(key.Variable, os.Getenv); !errors.Is(err, secret.ErrNotFound) {
		return value, key.Variable, err
	}
	value, from = d.SignedKey(r.Dirs, key)
	return value, from, nil
}

// mayBill asks, once, before an exported key is used by someone whose own agent has a subscription.
func (r *Request) mayBill(d *agent.Definition, wanted agent.Request, key agent.Key, value string) bool {
	if os.Getenv(key.Variable) == "" || d.Subscribed(r.Dirs) || !d.Unasked(wanted, value) {
		return true
	}
	both := fmt.Sprintf("%s has a subscription on this computer, and %s is set, which is billed by the token", d.Title, key.Variable)
	switch {
	case r.Ask == nil: // with nobody to ask, the agents themselves take the key
		r.notice(fmt.Sprintf("%s; the key is used until `jetable login %s` has brought the subscription", both, d.Name))
		return true
	case r.Ask(both + ". Use the key?"):
		_ = d.Consent(r.Dirs, value) // or the question comes again
		return true
	}
	return false
}

func keyFlag(key agent.Key) string {
	return "--secret " + cmp.Or(key.As, key.Variable) + "@" + key.Host
}

func (r *Request) notice(text string) {
	if !slices.Contains(r.Notices, text) {
		r.Notices = append(r.Notices, text)
	}
}

// reaches keeps a key, which opens its host, out of an offline sandbox that does not name that host.
func reaches(s settings.Settings, agent, host string) bool {
	return !s.Offline || slices.ContainsFunc(s.Allow, func(rule string) bool {
		return strings.EqualFold(rule, "@"+agent) || strings.EqualFold(strings.TrimSuffix(rule, ":443"), strings.TrimSuffix(host, ":443"))
	})
}

// setsVariable reports whether the user gives the guest this variable in plain.
func (r *Request) setsVariable(name string) bool {
	return slices.ContainsFunc(r.Settings.Environment(), func(pair string) bool {
		return strings.HasPrefix(pair, name+"=") && !slices.Contains(r.Settings.ProjectEnv, pair)
	})
}
