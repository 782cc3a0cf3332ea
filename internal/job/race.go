package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/hostmem"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
)

// MaxAttempts is the most that a race has.
const MaxAttempts = 32

// An Entry asks for a race: the same instructions, carried out by a job for each request.
type Entry struct {
	Name         string
	Instructions *Instructions
	Requests     []sandbox.Request
	// First stops the others when one has passed.
	First bool
}

// A Race runs its attempts in this process.
type Race struct {
	Entry
	stock sandbox.Stock
	jobs  []*Job
	// attempts and checks bound how many machines there are at once.
	attempts, checks slots
}

// Settle names the attempts, and takes out of their settings what would have them meet, or outlast the race.
func (e *Entry) Settle() error {
	if _, err := settings.ParseName(AttemptName(e.Name, len(e.Requests)) + "-check"); err != nil {
		return fmt.Errorf("%.80q is too long for a race, whose sandboxes are named after it; choose a shorter --name", e.Name)
	} else if len(e.Requests) > MaxAttempts {
		return fmt.Errorf("that makes %d attempts, and a race has at most %d; give a smaller -n", len(e.Requests), MaxAttempts)
	}
	for i := range e.Requests {
		s := &e.Requests[i].Settings
		if s.Fresh {
			return errors.New("each attempt has the folder as it is now, and not a clone; take fresh out of the settings")
		} else if s.ReadOnly {
			return errors.New("the attempts' writes are held anyway, and read-only would leave nothing to compare; leave it out")
		}
		s.Name, s.Review = AttemptName(e.Name, i+1), true
		s.Drop(settings.StandsAlone)
		e.Requests[i].WithAgent, e.Requests[i].Race = true, e.Name
	}
	return nil
}

// NewRace fixes what the attempts start from, and finds every fault that can be found before they do.
func NewRace(ctx context.Context, d dirs.Dirs, host sandbox.Brancher, e Entry) (_ *Race, err error) {
	r := &Race{Entry: e}
	if r.stock, err = host.Hold(ctx, e.Name, e.Requests[0]); err != nil {
		return nil, err
	}
	for i, request := range e.Requests {
		j, err := New(ctx, e.Instructions, d, r.stock, request)
		if err != nil {
			r.stock.Close()
			return nil, err
		}
		j.entrant, j.Attempt = &entrant{race: r, request: request}, e.Attempt(i)
		j.Attempt.Process = os.Getpid()
		r.jobs = append(r.jobs, j)
	}
	r.attempts, r.checks = allot(hostmem.Read(), e.Requests[0].Settings, len(r.jobs))
	return r, nil
}

// Attempt describes the attempt of a request, before it has begun.
func (e Entry) Attempt(i int) *Attempt {
	s, text := e.Requests[i].Settings, e.Instructions.Text
	return &Attempt{
		Race: e.Name, Number: i + 1, Of: len(e.Requests), Agent: s.Agent, Model: s.Model, Check: s.Check, Stage: Waiting,
		Task: strings.ToValidUTF8(text[:min(len(text), 4000)], ""),
	}
}

// allot shares out the machines that fit in memory, if each takes all that it may. An attempt's stays up during its check.
func allot(m hostmem.Memory, s settings.Settings, n int) (attempts, checks slots) {
	each := s.Memory
	if !s.Isolation.Has(settings.Limits) { // it has no most, so this is a guess
		each = settings.GiB
	}
	fit := int(min(cmp.Or(m.Free, m.Share())/int64(each), 2*MaxAttempts))
	if s.Check == "" {
		return make(slots, max(1, min(n, fit))), nil
	}
	attempts = make(slots, max(1, min(n, fit-1)))
	return attempts, make(slots, max(1, fit-cap(attempts)))
}

type slots chan struct{}

func (s slots) take(ctx context.Context) (release func(), err error) {
	if ctx.Err() == nil {
		select {
		case s <- struct{}{}:
			return func() { <-s }, nil
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

// AtOnce is how many attempts run at the same time.
func (r *Race) AtOnce() int { return cap(r.attempts) }

// Close gives up a race that will not Run.
func (r *Race) Close() { r.stock.Close() }

// Claim records the attempts, after which the caller must Run the race. It returns the first one's log.
func (r *Race) Claim() (log *os.File, err error) {
	for i, j := range r.jobs {
		if _, err := j.Claim(); err != nil {
			for _, claimed := range r.jobs[:i] {
				_ = os.RemoveAll(claimed.path(claimed.dirs, ""))
				claimed.release()
			}
			r.Close()
			return nil, err
		}
	}
	return r.jobs[0].log, nil
}

// Make builds the images and templates that are missing, one at a time. What fails here fails its attempt later.
func (r *Race) Make(ctx context.Context) {
	for _, j := range r.jobs {
		j.unmade = j.plan.Make(ctx)
	}
	if j := r.jobs[0]; j.settings.Check != "" {
		if plan, err := j.planTrial(ctx, nil); err == nil {
			_ = plan.Make(ctx)
		}
	}
}

// Run takes every attempt to its outcome.
func (r *Race) Run(ctx context.Context) {
	defer r.Close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var running sync.WaitGroup
	for _, j := range r.jobs {
		release, err := r.attempts.take(ctx)
		running.Go(func() {
			if err == nil {
				defer release()
			}
			if j.Run(ctx, nil) == Done && r.First {
				stop(endf(Stopped, "%s passed first", j.Name))
			}
		})
	}
	running.Wait()
}
