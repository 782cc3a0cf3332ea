package service

import (
	"context"
	"sync"
)

// Turns lets each tenant do one thing at a time, so that its flood waits apart from the others, and holds no thread.
type Turns struct{ of sync.Map }

// Take waits for the tenant's turn, which lasts until done is called.
func (t *Turns) Take(ctx context.Context, tenant string) (done func(), err error) {
	found, _ := t.of.LoadOrStore(tenant, make(chan struct{}, 1))
	turn := found.(chan struct{})
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
