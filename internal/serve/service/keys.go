package service

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"math"
	"slices"
)

// Operator is the tenant of the server's own key. It may use every image, and read the metrics.
const Operator = "operator"

// A roster is a Service's Keys and Quotas at one time. It is never changed.
type roster struct {
	// byHash has the tenants by their keys' hashes, so that the time of a search tells nothing of a key.
	byHash  map[[sha256.Size]byte]string
	tenants map[string]bool
	quotas  map[string]Limits
}

func newRoster(keys map[string]string, quotas map[string]Limits) *roster {
	r := &roster{map[[sha256.Size]byte]string{}, map[string]bool{}, quotas}
	for key, name := range keys {
		r.byHash[sha256.Sum256([]byte(key))], r.tenants[name] = name, true
	}
	return r
}

// SetKeys takes the place of Keys and Quotas, from the next request on.
func (s *Service) SetKeys(keys map[string]string, quotas map[string]Limits) {
	s.current.Store(newRoster(keys, quotas))
}

func (s *Service) roster() *roster {
	if s.current.Load() == nil {
		s.current.CompareAndSwap(nil, newRoster(s.Keys, s.Quotas))
	}
	return s.current.Load()
}

// Tenant returns the holder of a key. A request's own key goes to Admit.
func (s *Service) Tenant(key string) (Tenant, error) {
	name := s.roster().byHash[sha256.Sum256([]byte(key))]
	if name == "" || key == "" {
		return Tenant{}, Unauthorized.Errorf("the API key is missing, or is not one of this server's")
	}
	return Tenant{Name: name, service: s}, nil
}

// Tenants returns the names of those that have a key.
func (s *Service) Tenants() []string { return slices.Sorted(maps.Keys(s.roster().tenants)) }

// Shared reports whether there are tenants to be kept from hurting each other.
func (s *Service) Shared() bool { return len(s.roster().tenants) > 1 }

// The limits of each tenant of a shared server, where the operator gave none.
const (
	sharedRate        = 500
	sharedConnections = 1000
)

// LimitsOf returns a tenant's limits. On a shared server, what the operator left open is half of what the host has.
func (s *Service) LimitsOf(name string) Limits {
	l, own := s.roster().quotas[name]
	if !own {
		l = s.Limits
	}
	if name == Own {
		return Limits{Total: l.Total, Running: l.Total, Stored: math.MaxInt}
	}
	if !s.Shared() {
		l.Running = cmp.Or(l.Running, l.Total)
		return l
	}
	l.Running = cmp.Or(l.Running, max(1, l.Total/2))
	l.Rate, l.Connections = cmp.Or(l.Rate, sharedRate), cmp.Or(l.Connections, sharedConnections)
	if g, ok := s.Backend.(Governor); ok {
		all := g.Capacity()
		l.CPUs, l.Memory, l.Disk = cmp.Or(l.CPUs, all.CPUs/2), cmp.Or(l.Memory, all.Memory/2), cmp.Or(l.Disk, all.Disk/2)
	}
	return l
}

// Limits returns the tenant's.
func (t Tenant) Limits() Limits { return t.service.LimitsOf(t.Name) }

// MayUse reports whether the tenant may start, and so read, the server's image of this name.
func (t Tenant) MayUse(image string) bool {
	return image == DefaultTemplate || t.Name == Operator || slices.Contains(t.Limits().Images, image)
}
