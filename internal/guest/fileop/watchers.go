//go:build linux

package fileop

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/jetable/jetable/internal/guest/answer"
	"github.com/jetable/jetable/internal/guest/watch"
	"github.com/jetable/jetable/internal/wire"
)

const (
	maxWatchers = 64
	maxChanges  = 50000
)

// A watcher gathers changes between polls. It reads them as they come, to watch new folders in time.
type watcher struct {
	*watch.Watcher
	root    string
	entries bool

	mu      sync.Mutex
	changes []wire.Item
	failure error
}

func newWatcher(path string, op wire.FileOp) (*watcher, error) {
	w, err := watch.New(path, op.Recursive)
	return &watcher{Watcher: w, root: path, entries: op.Entries}, err
}

func (w *watcher) next() (items []wire.Item, err error) {
	changes, err := w.Changes()
	var d describer
	if w.entries {
		d = newDescriber()
	}
	for _, change := range changes {
		if w.entries && change.Kind != wire.Removed && change.Kind != wire.Renamed {
			change.Entry, _ = d.describe(filepath.Join(w.root, change.Name)) // it may have gone since
		}
		items = append(items, wire.Item{Change: &change})
	}
	return items, err
}

func follow(path string, op wire.FileOp) (answer.Body, error) {
	w, err := newWatcher(path, op)
	return func(a *answer.Answer) error {
		defer w.Close()
		defer context.AfterFunc(a.Wanted(), func() { _ = w.Close() })()
		for {
			items, err := w.next()
			if err := cmp.Or(answer.Of(items...)(a), a.Flush(), err); err != nil {
				return err
			}
		}
	}, err
}

func (s *Server) collect(path string, op wire.FileOp) (answer.Body, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.watchers) >= maxWatchers {
		return nil, wire.Refuse(wire.Exhausted, "the sandbox has "+strconv.Itoa(maxWatchers)+" watchers; remove one")
	}
	w, err := newWatcher(path, op)
	if err != nil {
		return nil, err
	}
	if s.watchers == nil {
		s.watchers = map[string]*watcher{}
	}
	s.made++
	name := "w" + strconv.Itoa(s.made)
	s.watchers[name] = w
	go w.gather()
	return answer.Of(wire.Item{Watcher: name}), nil
}

func (w *watcher) gather() {
	defer w.Close()
	for {
		items, err := w.next()
		w.mu.Lock()
		if w.changes = append(w.changes, items...); len(w.changes) > maxChanges {
			err = watch.Overflow()
		}
		w.failure = err
		w.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// poll reports a watcher's failure once its changes have been taken.
func (s *Server) poll(name string, remove bool) (answer.Body, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.watchers[name]
	if w == nil {
		return nil, wire.Refuse(wire.NotFound, "the sandbox has no such watcher")
	}
	if remove {
		delete(s.watchers, name)
		_ = w.Close()
		return answer.Of(), nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	changes := w.changes
	if w.changes = nil; len(changes) == 0 {
		return answer.Of(), w.failure
	}
	return func(a *answer.Answer) error {
		a.Wanted()
		return answer.Of(changes...)(a)
	}, nil
}
