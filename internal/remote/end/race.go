package end

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/wire"
)

// runRace is the process of a race, whose first attempt is t. It has every attempt's lock until the last has ended.
func (t *task) runRace(ctx context.Context, user io.ReadWriteCloser, start link.Start) error {
	tasks := []*task{t}
	var locks []*os.File
	defer func() {
		for _, lock := range locks {
			_ = lock.Close()
		}
	}()
	entry, err := t.entry(start)
	for i := 1; err == nil && i < len(start.Job.Race.Tasks); i++ {
		reply(user, nil)
		var next *task
		var lock *os.File
		if next, lock, err = t.addAttempt(ctx, user, &entry); next != nil {
			tasks, locks = append(tasks, next), append(locks, lock)
		}
	}
	var race *job.Race
	if err == nil {
		race, err = t.claimRace(ctx, user, entry)
	}
	if err != nil {
		for _, each := range tasks {
			_ = disk.RemoveAll(each.dir)
		}
	}
	reply(user, err)
	if _ = user.Close(); err == nil {
		race.Make(ctx)
		race.Run(ctx)
	}
	return err
}

func (t *task) entry(start link.Start) (e job.Entry, err error) {
	race := start.Job.Race
	request, err := t.request(start, os.Getpid())
	if err != nil {
		return e, err
	}
	e = job.Entry{Name: race.Name, First: race.First, Requests: append(e.Requests, request)}
	if race.Prompt {
		e.Instructions, err = job.Prompt(string(start.Job.Content))
	} else {
		e.Instructions, err = job.Adopt(t.file("instructions"), start.Job.File, start.Job.Content)
	}
	return e, err
}

// addAttempt reads the next attempt's request.
func (t *task) addAttempt(ctx context.Context, user io.Reader, e *job.Entry) (next *task, lock *os.File, err error) {
	r, err := readRequest(user)
	if err != nil {
		return nil, nil, err
	} else if r.Start == nil {
		return nil, nil, errors.New("the race lacks an attempt")
	}
	if next, err = t.task(r.Task); err != nil {
		return nil, nil, err
	} else if lock, err = disk.Lock(ctx, next.file(jobLock), nil); err != nil {
		return nil, nil, err
	}
	request, err := next.request(*r.Start, os.Getpid())
	e.Requests = append(e.Requests, request)
	return next, lock, err
}

func (t *task) claimRace(ctx context.Context, user io.ReadWriter, e job.Entry) (*job.Race, error) {
	if err := e.Settle(); err != nil {
		return nil, err
	}
	race, err := job.NewRace(ctx, t.dirs, local.At(t.dirs), e)
	if err != nil {
		return nil, err
	}
	reply(user, nil)
	if _, err := wire.Receive[bool](user, wire.MaxReply); err != nil {
		race.Close()
		return nil, err
	}
	log, err := race.Claim()
	if err == nil {
		_ = unix.Dup2(int(log.Fd()), 2)
	}
	return race, err
}
