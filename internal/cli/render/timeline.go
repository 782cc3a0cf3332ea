package render

import (
	"math"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
)

const (
	// slots is how many columns the run's time is cut into.
	slots = 96
	// maxMoments is how many moments are listed of each verb.
	maxMoments = 60
)

// A timeline is a chart of how busy the sandbox was, and a list of what happened for the first time.
type timeline struct {
	Lanes   []*lane
	Ticks   []string
	Moments []moment
	// Unlisted counts the moments past the limit.
	Unlisted int

	start  time.Time
	length time.Duration
	seen   map[[2]string]bool
	listed map[string]int
}

type lane struct {
	Name, Class string
	Total       int64
	Bars        []bar
	counts      [slots]int64
}

// A bar is one column of a lane. Height is out of 100.
type bar struct {
	Slot, Height int
	Title        string
}

type moment struct {
	Clock, Verb, Object string
	time                time.Time
}

func newTimeline(r *receipt.Receipt, report *receipt.Report) (*timeline, error) {
	read, changed := &lane{Name: "Files read", Class: "read"}, &lane{Name: "Files changed", Class: "changed"}
	allowed, refused := &lane{Name: "Allowed", Class: "allowed"}, &lane{Name: "Refused", Class: "refused"}
	calls := &lane{Name: "Model calls", Class: "called"}
	t := &timeline{
		start: report.Started, length: max(report.Ended.Sub(report.Started), time.Second),
		seen: map[[2]string]bool{}, listed: map[string]int{},
	}
	err := r.Entries(func(e receipt.Entry) {
		verb, object := describe(e)
		if l := map[string]*lane{"read": read, "allowed": allowed, "refused": refused, "called": calls}[verb]; l != nil {
			t.count(l, e.Time, 1+e.Repeats)
		}
		if again := e.Start || e.Command != nil || e.Exit != nil; verb != "" && verb != "read" && e.Shell == nil && (again || !t.seen[[2]string{verb, object}]) {
			t.seen[[2]string{verb, object}] = true
			t.note(e.Time, verb, object)
		}
	})
	for _, c := range report.Changed {
		if c.InGit() || c.Time.IsZero() {
			continue
		}
		t.count(changed, c.Time, 1)
		if c.Held && !report.Review {
			t.note(c.Time, "held", c.Path)
		} else if !c.Time.After(report.Ended) {
			t.note(c.Time, string(c.Kind), c.Path)
		}
	}
	slices.SortStableFunc(t.Moments, func(a, b moment) int { return a.time.Compare(b.time) })
	for _, l := range []*lane{read, changed, allowed, refused, calls} {
		if l.Total > 0 {
			t.draw(l)
		}
	}
	for i := range 5 {
		t.Ticks = append(t.Ticks, t.clock(t.start.Add(t.length/4*time.Duration(i))))
	}
	return t, err
}

func (t *timeline) count(l *lane, when time.Time, n int64) {
	l.Total += n
	l.counts[max(0, min(slots-1, int(when.Sub(t.start)/(t.length/slots))))] += n
}

func (t *timeline) note(when time.Time, verb, object string) {
	if t.listed[verb]++; t.listed[verb] > maxMoments {
		t.Unlisted++
		return
	}
	t.Moments = append(t.Moments, moment{t.clock(when), verb, shorten(object, 300), when})
}

// draw scales a lane by square roots, so that one burst does not flatten the rest.
func (t *timeline) draw(l *lane) {
	peak := float64(slices.Max(l.counts[:]))
	for slot, n := range l.counts {
		if n > 0 {
			title := t.clock(t.start.Add(t.length/slots*time.Duration(slot))) + ": " + receipt.Number(n)
			l.Bars = append(l.Bars, bar{slot, max(12, int(100*math.Sqrt(float64(n)/peak))), title})
		}
	}
	t.Lanes = append(t.Lanes, l)
}

func (t *timeline) clock(when time.Time) string { return clockOver(t.length, when) }

// clockOver gives the day too, in a run that is long enough to need it.
func clockOver(length time.Duration, when time.Time) string {
	if length > 24*time.Hour {
		return when.Local().Format("Jan 2 15:04")
	}
	return clock(when)
}
