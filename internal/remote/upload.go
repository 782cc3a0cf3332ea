package remote

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire"
)

// maxRounds bounds how often a server may ask for more. It takes two when a file changes meanwhile.
const maxRounds = 8

// upload gives the server a copy of one folder, with a layer over it, or else the same again as an earlier task got.
// It returns what was sent, and the paths that were hidden.
func (t *Task) upload(s *Server, f share.Folder, layer []held.Laid, again listing.Listing) (sent listing.Listing, hidden []event.Hidden, err error) {
	folder, err := nofollow.OpenResolved(f.Host)
	if err != nil {
		return nil, nil, err
	}
	defer folder.Close()
	cache := filepath.Join(s.dirs.State, "uploads", disk.NameFor(s.Name+"\x00"+f.Host))
	last, _ := listing.Load(cache) // or every file is read
	now := again
	if again == nil {
		if now, hidden, err = t.scan(f, folder, last); err != nil {
			return nil, nil, err
		}
	}
	now, open, err := overlay(now, layer, folder, s.dirs.State)
	if err != nil {
		return nil, nil, err
	}
	stream, err := s.link.Open(link.Request{Task: t.ID, Upload: f.Host})
	if err == nil {
		defer stream.Close()
		sent, err = s.send(stream, open, last, now)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot send %s: %w; nothing was started, and the next try goes on from what has arrived", f.Host, s.Explain(err))
	}
	_ = sent.Save(cache)
	return sent, hidden, nil
}

// scan lists what of a folder a server is to have.
func (t *Task) scan(f share.Folder, folder *nofollow.Folder, last listing.Listing) (now listing.Listing, hidden []event.Hidden, err error) {
	rules, err := t.rules(f)
	if err != nil {
		return nil, nil, err
	}
	var unread []string
	now, err = listing.Scanner{
		Folder: folder, Earlier: last,
		Skip: func(path string) bool {
			rule := rules.Of(path, pathrule.File)
			if own := rule == pathrule.GuestOnly && rules.IsDependencies(path); own || rule == pathrule.Hidden {
				hidden = append(hidden, event.Hidden{Path: path, Dependencies: own})
			}
			return rule == pathrule.Hidden || rule == pathrule.GuestOnly
		},
		Denied: func(path string, _ fs.FileMode) bool {
			unread = append(unread, path)
			return false
		},
	}.Scan()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot list %s: %w; leave some of it out with --hide or --guest-only", f.Host, err)
	}
	if len(unread) > 0 {
		progress.Say("not sent, since you may not read them: " + receipt.Some(unread))
	}
	return now, hidden, nil
}

func (s *Server) send(stream *link.Stream, open func(string) (*os.File, error), last, now listing.Listing) (listing.Listing, error) {
	theirs, err := wire.Receive[listing.Sum](stream, wire.MaxReply)
	if err != nil {
		return nil, err
	}
	offer := link.Offer{Whole: theirs != last.Sum(), Sum: now.Sum()}
	if offer.Whole {
		last = nil
	}
	if err := errors.Join(wire.Send(stream, offer), now.Since(last, listing.Entry.Equal).Write(stream)); err != nil {
		return nil, err
	}
	for range maxRounds {
		asked, err := listing.Read(stream.In)
		if err != nil {
			return nil, err
		} else if len(asked) == 0 {
			return now, receiveReply(stream)
		}
		for path := range asked {
			if asked[path] = now.At(path); !asked[path].IsFile() {
				return nil, fmt.Errorf("the server asked for %.200q, which it was not offered", path)
			}
		}
		m := beginGauge(fmt.Sprintf("sending %s (%s) to %s", receipt.Count(len(asked), "file"), receipt.Bytes(asked.Bytes()), s.Name))
		went, err := listing.Send(stream, asked, open, m)
		if m.end(); err != nil {
			return nil, err
		}
		now = now.With(went.Since(asked, listing.Entry.Equal))
	}
	return nil, errors.New("its files keep changing")
}

// A gauge shows how many bytes have passed.
type gauge struct {
	step  *progress.Step
	bytes int64
	shown time.Time
}

func beginGauge(title string) *gauge { return &gauge{step: progress.Begin(title)} }

func (m *gauge) Write(p []byte) (int, error) {
	if m.bytes += int64(len(p)); m.step != nil && time.Since(m.shown) > 100*time.Millisecond {
		m.shown = time.Now()
		_, _ = io.WriteString(m.step, receipt.Bytes(m.bytes)+"\n")
	}
	return len(p), nil
}

func (m *gauge) end() {
	if m.step != nil {
		_ = m.step.End(nil)
	}
}
