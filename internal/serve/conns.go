package serve

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

// maxStrangers is the most connections that have shown no key or token.
const maxStrangers = 4096

// conns bounds the connections that wait. Those that carry a request are bounded by their
// tenants' limits. Past a bound the oldest is closed, so that holding some keeps nobody out.
type conns struct {
	// most returns the bound of a tenant, or 0 for none.
	most func(tenant string) int

	mu  sync.Mutex
	all map[net.Conn]*conn
	// waiting has them by the tenant of their latest request, which is "" for strangers.
	waiting map[string]*list.List
}

type conn struct {
	net.Conn
	tenant   string
	requests int
	place    *list.Element
}

type connKey struct{}

func newConns(most func(string) int) *conns {
	return &conns{most: most, all: map[net.Conn]*conn{}, waiting: map[string]*list.List{}}
}

// arrived is a ConnContext.
func (cs *conns) arrived(ctx context.Context, raw net.Conn) context.Context {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := &conn{Conn: raw}
	if secure, ok := raw.(*tls.Conn); ok { // whose Close may wait for the client
		c.Conn = secure.NetConn()
	}
	cs.all[raw] = c
	cs.wait(c)
	return context.WithValue(ctx, connKey{}, c)
}

// changed is a ConnState.
func (cs *conns) changed(raw net.Conn, state http.ConnState) {
	if state != http.StateClosed && state != http.StateHijacked {
		return
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.all[raw]; c != nil {
		cs.leave(c)
		c.requests++ // so that it never waits again
		delete(cs.all, raw)
	}
}

// carry notes that the connection of ctx has a tenant's request, until done is called.
func (cs *conns) carry(ctx context.Context, tenant string) (done func()) {
	c, ok := ctx.Value(connKey{}).(*conn)
	if !ok {
		return func() {}
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.leave(c)
	c.tenant, c.requests = tenant, c.requests+1
	return func() {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		if c.requests--; c.requests == 0 {
			cs.wait(c)
		}
	}
}

func (cs *conns) wait(c *conn) {
	queue, most := cs.waiting[c.tenant], maxStrangers
	if queue == nil {
		queue = list.New()
		cs.waiting[c.tenant] = queue
	}
	if c.tenant != "" {
		most = cs.most(c.tenant)
	}
	if c.place = queue.PushBack(c); most > 0 && queue.Len() > most {
		oldest := queue.Front().Value.(*conn)
		cs.leave(oldest)
		_ = oldest.Close()
	}
}

func (cs *conns) leave(c *conn) {
	if c.place != nil {
		cs.waiting[c.tenant].Remove(c.place)
		c.place = nil
	}
}
