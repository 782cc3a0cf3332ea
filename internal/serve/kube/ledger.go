package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jetable/jetable/internal/serve/service"
)

// Quotas hold across servers because each request is entered in one Secret, the book, before it takes
// any room, and leaves it only once its record is there. A server reads the book and then the records,
// so it misses no request, and it enters its own only if no other has been entered since.

const (
	bookName, bookKey = "jetable-reservations", "book.json"
	bookVersion       = 1
	// A server's reservations lapse after bookLease, unless it lives to renew them.
	bookLease = time.Minute
)

type book struct {
	Version int `json:"version"`
	// Entered counts all that ever were. One that leaves spoils no server's check, and so does not change it.
	Entered int64 `json:"entered"`
	// Servers has a page for each that has requests under way.
	Servers map[string]page `json:"servers"`

	// meta is that of the Secret that it was read from.
	meta metav1.ObjectMeta
}

type page struct {
	Until time.Time             `json:"until"`
	Held  []service.Reservation `json:"held"`
}

// A ledger is one server's side of the book.
type ledger struct {
	secrets resource[corev1.Secret, *corev1.Secret]
	server  string
	// turns has each tenant's requests checked one at a time. So a flood holds up no other tenant.
	turns service.Turns

	// mu is held while the book is written.
	mu   sync.Mutex
	held map[*service.Reservation]service.Reservation
	// unsure says that the last write failed, so that the page may differ from held.
	unsure bool
}

var (
	_ service.Ledger = (*Backend)(nil)

	errOvertaken = errors.New("another request has been entered")
)

// Reserve implements service.Ledger.
func (b *Backend) Reserve(ctx context.Context, r service.Reservation, fits func([]service.Reservation) error) (release func(), err error) {
	l := &b.ledger
	done, err := l.turns.Take(ctx, r.Owner)
	if err != nil {
		return nil, err
	}
	defer done()
	for err = errOvertaken; errors.Is(err, errOvertaken); {
		var seen book
		if seen, err = l.read(ctx); err == nil {
			err = fits(seen.reservations())
		}
		if err == nil {
			err = l.enter(ctx, &r, seen.Entered)
		}
	}
	if err != nil {
		return nil, err
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.held, &r)
		_ = l.write(ctx, nil) // or else renew does
	}, nil
}

func (l *ledger) enter(ctx context.Context, r *service.Reservation, seen int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held[r] = *r
	err := l.write(ctx, func(b *book) error {
		if b.Entered++; b.Entered != seen+1 {
			return errOvertaken
		}
		return nil
	})
	if err != nil {
		delete(l.held, r)
	}
	return err
}

// renew keeps this server's page until ctx ends.
func (l *ledger) renew(ctx context.Context) {
	for sleep(ctx, bookLease/6) == nil {
		l.mu.Lock()
		if len(l.held) > 0 || l.unsure {
			_ = l.write(ctx, nil) // the next round tries again
		}
		l.mu.Unlock()
	}
}

// write needs mu. It stores this server's page, unless edit refuses, and goes on if the client has left.
func (l *ledger) write(ctx context.Context, edit func(*book) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bookLease/4)
	defer cancel()
	for {
		b, err := l.read(ctx)
		if err == nil && edit != nil {
			if err := edit(&b); err != nil {
				return err
			}
		}
		if err == nil {
			if delete(b.Servers, l.server); len(l.held) > 0 {
				b.Servers[l.server] = page{time.Now().Add(bookLease), slices.Collect(maps.Values(l.held))}
			}
			err = l.store(ctx, b)
		}
		if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			l.unsure = err != nil
			return err
		}
	}
}

// store is a conflict if the book has changed since it was read.
func (l *ledger) store(ctx context.Context, b book) error {
	b.Version, b.meta.Name = bookVersion, bookName
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	store := l.secrets.update
	if b.meta.ResourceVersion == "" {
		store = l.secrets.create
	}
	_, err = store(ctx, &corev1.Secret{ObjectMeta: b.meta, Data: map[string][]byte{bookKey: data}})
	return asRefusal(err)
}

func (l *ledger) read(ctx context.Context) (book, error) {
	secret, err := l.secrets.get(ctx, bookName)
	if apierrors.IsNotFound(err) {
		return book{Servers: map[string]page{}}, nil
	} else if err != nil {
		return book{}, err
	}
	return bookIn(secret, time.Now())
}

// bookIn leaves out the pages that have lapsed.
func bookIn(secret *corev1.Secret, now time.Time) (book, error) {
	b := book{meta: secret.ObjectMeta}
	if err := json.Unmarshal(secret.Data[bookKey], &b); b.Version > bookVersion {
		return book{}, fmt.Errorf("the Secret %s was written by a newer jetable; upgrade this server", bookName)
	} else if err != nil || b.Version < 1 || b.Servers == nil {
		return book{}, errors.Join(fmt.Errorf("the Secret %s is damaged; delete it, which loses nothing", bookName), err)
	}
	maps.DeleteFunc(b.Servers, func(_ string, p page) bool { return now.After(p.Until) })
	return b, nil
}

func (b book) reservations() (all []service.Reservation) {
	for _, p := range b.Servers {
		all = append(all, p.Held...)
	}
	return all
}
