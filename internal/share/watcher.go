package share

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

const (
	// settle lets a burst of events gather, so that each name is compared once.
	settle = 20 * time.Millisecond
	// maxSuspects bounds the names that wait to be compared. Past it, all is compared.
	maxSuspects = 1 << 16
)

// A watcher decides when the watches compare. All but done, wake and running is guarded by Server.mu.
type watcher struct {
	server *Server
	kernel *notifier // nil before the first watch, and where there is none to be had

	started  bool
	armed    map[int][]*watch // several, when shared folders overlap
	polled   map[*watch]struct{}
	suspects map[suspect]struct{}
	rescans  map[*watch]uint8 // with the flags for what they find
	lost     bool             // events were missed
	active   time.Time        // when the guest last asked, or was told, something

	wake    chan struct{}
	done    chan struct{}
	running sync.WaitGroup
}

type suspect struct {
	watch *watch
	name  string
}

func newWatcher(s *Server) *watcher {
	return &watcher{
		server: s, armed: map[int][]*watch{}, polled: map[*watch]struct{}{},
		suspects: map[suspect]struct{}{}, rescans: map[*watch]uint8{},
		wake: make(chan struct{}, 1), done: make(chan struct{}),
	}
}

func (r *watcher) start() {
	r.started = true
	r.running.Go(r.compareSuspects)
	r.running.Go(r.poll)
	if kernel := newNotifier(); kernel != nil {
		r.kernel = kernel
		r.running.Go(func() { kernel.listen(r) })
	}
}

func (r *watcher) stop() {
	r.server.mu.Lock()
	r.started = true
	kernel := r.kernel
	r.kernel = nil
	r.server.mu.Unlock()
	close(r.done)
	if kernel != nil {
		kernel.close()
		defer kernel.release()
	}
	r.running.Wait()
}

// arm has the kernel watch the host's folder dir for w, and polls it unless
// the kernel sees all. It reports whether that is another folder than before.
func (r *watcher) arm(w *watch, dir int) bool {
	if !r.started {
		r.start()
	}
	id := 0
	if r.kernel != nil && dir != noDir && (w.id != 0 || r.hasRoom()) {
		id = r.kernel.add(dir)
	}
	changed := id != w.id
	if changed {
		r.disarm(w)
		if w.id = id; id != 0 {
			r.armed[id] = append(r.armed[id], w)
			w.blind = r.kernel.misses(dir)
		}
	}
	if (id == 0 || w.blind) && dir != noDir {
		r.polled[w] = struct{}{}
	} else {
		delete(r.polled, w)
	}
	return changed
}

// hasRoom reports whether the kernel may be asked for one more watch.
func (r *watcher) hasRoom() bool {
	if limit := r.server.cfg.MaxWatches; limit != 0 {
		return len(r.armed) < limit
	}
	return r.kernel.spares(len(r.armed))
}

func (r *watcher) disarm(w *watch) {
	if w.id == 0 {
		return
	}
	r.armed[w.id] = slices.DeleteFunc(r.armed[w.id], func(other *watch) bool { return other == w })
	if len(r.armed[w.id]) == 0 {
		delete(r.armed, w.id)
		if r.kernel != nil {
			r.kernel.remove(w.id)
		}
	}
	w.id = 0
}

// drop ends a watch, which may be nil, and those below it.
func (r *watcher) drop(w *watch) {
	if w == nil {
		return
	}
	for _, child := range w.children {
		r.drop(child)
	}
	r.disarm(w)
	delete(r.polled, w)
	delete(r.rescans, w)
	w.dropped = true
	if w.parent == nil {
		w.folder.watched = nil
	} else {
		delete(w.parent.children, w.name)
	}
}

// suspect has a name compared soon.
func (r *watcher) suspect(w *watch, name string) {
	if len(r.suspects) >= maxSuspects {
		r.missed()
		return
	}
	r.suspects[suspect{w, name}] = struct{}{}
	r.rouse()
}

// later has a watch, which may be nil, and those below it compared soon.
func (r *watcher) later(w *watch, flags uint8) {
	if w != nil {
		r.rescans[w] = flags
		r.rouse()
	}
}

// missed has everything compared soon.
func (r *watcher) missed() {
	r.lost = true
	r.rouse()
}

func (r *watcher) rouse() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *watcher) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-r.done:
		return false
	}
}

// tell runs compare, unless no guest listens, and sends what it found.
func (r *watcher) tell(compare func()) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	if r.server.out.to != nil {
		compare()
		_ = r.server.out.flush() // Serve meets the same error
	}
}

func (r *watcher) compareSuspects() {
	for {
		select {
		case <-r.wake:
		case <-r.done:
			return
		}
		if !r.sleep(settle) {
			return
		}
		var suspects []suspect
		var all []*watch
		r.tell(func() {
			for w, flags := range r.rescans {
				w.rescan(flags, true)
			}
			clear(r.rescans)
			suspects = slices.Collect(maps.Keys(r.suspects))
			clear(r.suspects)
			if r.lost {
				r.lost, suspects = false, nil
				for _, f := range r.server.folders {
					all = f.watched.appendAll(all)
				}
			}
		})
		// In parts, so that the guest's requests get their turn.
		r.rescanEach(all)
		byWatch := map[*watch][]string{}
		for _, s := range suspects {
			byWatch[s.watch] = append(byWatch[s.watch], s.name)
		}
		for w, names := range byWatch {
			for part := range slices.Chunk(names, 64) {
				r.tell(func() {
					if !w.dropped {
						w.recheckAll(part)
					}
				})
			}
		}
	}
}

func (r *watcher) rescanEach(watches []*watch) {
	for _, w := range watches {
		select {
		case <-r.done:
			return
		default:
		}
		r.tell(func() {
			if !w.dropped {
				w.rescan(0, false)
			}
		})
	}
}

// sweep shows the guest what an apply or an undo has made of its held changes.
func (r *watcher) sweep(f *folder) {
	paths, _ := f.store.Sweep() // on an error the guest just keeps its own versions
	for _, path := range paths {
		dir, name := fsproto.Split(path)
		if w := f.watchOf(dir); w != nil && path != "." {
			r.suspect(w, name)
		}
	}
}
