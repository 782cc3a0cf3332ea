package remote

import (
	"errors"
	"io"
	"slices"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/wire"
)

// askPast returns what is new of a folder's past, and the stream on which to ask for its contents.
// That is nil if the server does not tell. The fetch then goes on, since the changes matter more than their turns.
func (t *Task) askPast(s *Server, folder string) (past listing.Past, stream *link.Stream) {
	stream, err := s.link.Open(link.Request{Task: t.ID, Past: &link.Past{Folder: folder, After: t.Through[folder]}})
	if err == nil {
		if past, err = listing.ReadPast(stream.In); err == nil {
			return past, stream
		}
		_ = stream.Close()
	}
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok && refusal.Status == link.StatusUnknown {
		t.Receipt.LackTurns()
	} else if !s.Lost() && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) { // which the next request reports
		t.sayNoPast(err)
	}
	return listing.Past{}, nil
}

func (t *Task) sayNoPast(why error) {
	progress.Say(printable.Line("the latest changes of " + t.Receipt.Sandbox + " are fetched as a whole, and not by turn: " + why.Error()))
}

// A course is what a path has gone through on the server since it was last fetched.
type course struct {
	// history is nil if the record has nothing of the path, and last is its latest entry from the server.
	history *journal.History
	last    *journal.Entry
	// at is what the server had then.
	at     listing.Entry
	stages []stage
}

// A stage is what a path has become.
type stage struct {
	listing.Entry
	journal.Origin
}

// courseOf starts the course of a path, unless it has one.
func (h *holder) courseOf(path string) *course {
	if c := h.courses[path]; c != nil {
		return c
	}
	c := &course{history: h.record.Paths[path], at: h.sent.At(path)}
	if c.history != nil {
		for _, e := range c.history.Entries {
			if e.Fetched() {
				c.last, c.at = e, h.known(path)
			}
		}
	}
	h.courses[path] = c
	return c
}

// made is the mark up to which the record has the path. A fetch of some paths takes those further than the rest.
func (c *course) made() journal.Mark {
	if c.last == nil {
		return 0
	}
	return c.last.Origin.Made
}

// reach adds a stage, unless the path is there already.
func (c *course) reach(e listing.Entry, origin journal.Origin) {
	at := c.at
	if n := len(c.stages); n > 0 {
		at = c.stages[n-1].Entry
	}
	if !e.Alike(at) {
		c.stages = append(c.stages, stage{e, origin})
	}
}

// plot lays out the course of each path. Whatever the steps say, it ends at what the server has now.
func (h *holder) plot(past listing.Past, news listing.Listing) {
	for _, step := range past.Steps {
		for path, e := range step.Listing {
			if c := h.courseOf(path); step.Mark > c.made() {
				c.reach(e, journal.Origin{Made: step.Mark, Aside: step.Aside})
			}
		}
	}
	for path := range news {
		h.courseOf(path)
	}
	for path, c := range h.courses {
		now, isNew := news[path]
		if !isNew {
			now = h.known(path)
		}
		c.reach(now, journal.Origin{Made: max(past.Through, c.made(), 1), Aside: true})
	}
}

// earlier returns the files that the courses pass through.
func (h *holder) earlier(paths []string) (files []listing.Entry) {
	for _, path := range paths {
		for _, s := range h.courses[path].stages {
			files = append(files, s.Entry)
		}
	}
	return slices.DeleteFunc(files, func(e listing.Entry) bool { return !e.IsFile() || e.Sum == listing.Sum{} })
}
