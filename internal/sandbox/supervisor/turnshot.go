package supervisor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/jetable/jetable/internal/image"
)

// A turn's snapshot has a tag that no user can write, and is in no list of theirs.
const turnPrefix = "turn."

func turnTag(receiptID string, number int) string {
	return fmt.Sprintf("%s%s.%d", turnPrefix, receiptID, number)
}

func isTurnTag(tag string) bool { return strings.HasPrefix(tag, turnPrefix) }

// A guest says when its turns end, so these bound what it can make the host spend.
const (
	// TurnsKept is how many of the latest turns have a snapshot,
	TurnsKept = 20
	// as long as those that are not the latest take at most turnSpace times the machine's memory.
	turnSpace = 2
	// They take at most one part in turnShare of the time, after the first turnBurst.
	turnShare = 4
	turnBurst = time.Minute
)

// newTurnTime returns the milliseconds that turns' snapshots may take.
func newTurnTime() *rate.Limiter {
	return rate.NewLimiter(1000/turnShare, int(turnBurst.Milliseconds()))
}

// snapshotTurn returns when the guest runs again, and the rest of the task goes on.
// A turn whose snapshot fails has none, which a rewind to it says.
func (in *instance) snapshotTurn(number int) {
	if _, err := in.saver(); err != nil || in.spec.brief() {
		return
	}
	taken := make(chan struct{})
	release := sync.OnceFunc(func() { close(taken) })
	go func() {
		defer release()
		_ = in.do(func(current *instance) (*Stop, error) {
			if current != in {
				return nil, nil
			}
			return nil, in.keepTurn(number, release)
		})
	}()
	<-taken
}

func (in *instance) keepTurn(number int, thawed func()) error {
	tag := turnTag(in.receipt.ID(), number)
	if _, err := in.folder.readSnapshot(tag); err == nil && number <= in.turns.inherited {
		return nil // this machine may be that of an earlier turn
	}
	if err := in.folder.discard(in.folder.snapshotPath(tag)); err != nil || in.turnTime.Tokens() <= 0 { // the turn has gone on since
		return err
	}
	defer func(start time.Time) {
		in.turnTime.ReserveN(time.Now(), int(min(time.Since(start), turnBurst).Milliseconds()))
	}(time.Now())

	ctx, cancel := context.WithCancel(in.killed)
	defer cancel()
	if !in.given.Keep { // nobody will use it
		go func() {
			select {
			case <-in.asked:
				cancel()
			case <-ctx.Done():
			}
		}()
	}
	defer in.folder.dropTurns(turnSpace * in.spec.Machine.Memory)
	return in.folder.snapshot(tag, func(machine, holder string) (moment, error) {
		return in.captureThen(ctx, machine, holder, func(thaw func() error) error {
			defer thawed()
			return thaw()
		})
	})
}

// dropTurns removes the oldest turns' snapshots, while they are too many or take more than space.
func (f *folder) dropTurns(space int64) {
	all, _ := f.snapshotsThat(isTurnTag)
	var paths []string
	for _, s := range slices.Backward(all) {
		paths = append(paths, f.snapshotPath(s.Tag))
	}
	for n := len(paths); n > 1; n-- {
		if _, own := image.Space(paths[1:n]...); n <= TurnsKept && own <= space {
			return
		}
		_ = f.discard(paths[n-1]) // or the next turn will
	}
}
