package menu

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/event"
)

// pending holds what waits for the user's word, the latest first.
type pending struct {
	mu             sync.Mutex
	refused, links []string
	told           map[string]time.Time
}

// reminder is how long the same thing is not mentioned again. Programs retry.
const reminder = time.Minute

// add reports whether the item is worth a notice.
func (p *pending) add(list *[]string, item string) bool {
	const most = 9
	p.mu.Lock()
	defer p.mu.Unlock()
	*list = slices.Insert(slices.DeleteFunc(*list, func(old string) bool { return old == item }), 0, item)
	for _, old := range (*list)[min(len(*list), most):] {
		delete(p.told, old)
	}
	if *list = (*list)[:min(len(*list), most)]; time.Since(p.told[item]) < reminder {
		return false
	}
	if p.told == nil {
		p.told = map[string]time.Time{}
	}
	p.told[item] = time.Now()
	return true
}

func (p *pending) remove(list *[]string, item string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*list = slices.DeleteFunc(*list, func(old string) bool { return old == item })
	delete(p.told, item)
}

func (p *pending) lists() (refused, links []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused), slices.Clone(p.links)
}

// Watch implements console.Companion. It follows the receipt, wherever the sandbox is.
func (m *Menu) Watch(ctx context.Context, notice func(string)) {
	if m.receipt == nil {
		return
	}
	p, since := &m.pending, time.Now().Add(-reminder)
	_ = m.host.Events(ctx, m.receipt, true, func(e receipt.Entry) { // without them, the menu still works
		switch n := e.Network; {
		case n != nil && !n.Allowed && n.Remedy != "" && !n.Quiet:
			if p.add(&p.refused, n.Remedy) && e.Time.After(since) {
				notice("refused " + n.Remedy + "; Ctrl-] a allows it")
			}
		case n != nil && n.Allowed:
			p.remove(&p.refused, n.Host)
			p.remove(&p.refused, receipt.Host{Network: *n}.Address())
		case e.Link != nil:
			if address, ok := event.ParseLink(e.Link.URL); ok && p.add(&p.links, e.Link.URL) && e.Time.After(since) {
				notice("Ctrl-] o shows a link to open at " + address.Host)
			}
		}
	})
}
