package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
)

// A Log is one event of a sandbox's receipt, in words.
type Log struct {
	Time    time.Time         `json:"timestamp"`
	Level   string            `json:"level"`
	Message string            `json:"message"`
	Fields  map[string]string `json:"fields"`
}

// Levels are those of a Log, from the least to the gravest.
var Levels = []string{"debug", "info", "warn", "error"}

const (
	// MaxLogs is the most that one query gives.
	MaxLogs    = 1000
	maxMessage = 2 << 10
)

// A LogQuery chooses the logs from a time on, or with Backward those up to it, latest first.
type LogQuery struct {
	From     time.Time `json:"from,omitzero"`
	Backward bool      `json:"backward,omitempty"`
	// Level is the least that is wanted, and Search is text that the message must have.
	Level  string `json:"level,omitempty"`
	Search string `json:"search,omitempty"`
	Limit  int    `json:"limit"`
}

func (q LogQuery) wants(l Log) bool {
	at := l.Time.Truncate(time.Millisecond)
	return (q.From.IsZero() || !q.Backward && !at.Before(q.From) || q.Backward && !at.After(q.From)) &&
		slices.Index(Levels, l.Level) >= slices.Index(Levels, q.Level) && strings.Contains(l.Message, q.Search)
}

// A Record is a sandbox's receipt, with what only its server knows.
type Record struct {
	*receipt.Receipt
	Template string
	// Created is when the client got it. It may have waited in the pool before.
	Created time.Time
}

// Logs returns those that q chooses.
func (r Record) Logs(q LogQuery) ([]Log, error) {
	logs, limit := []Log{}, min(q.Limit, MaxLogs)
	err := r.Entries(func(e receipt.Entry) {
		if e.Time.Before(r.Created) {
			e.Time = r.Created
		}
		switch l := logOf(e); {
		case l.Level == "" || !q.wants(l):
		case len(logs) < limit:
			logs = append(logs, l)
		case q.Backward && limit > 0:
			logs = append(logs[1:], l)
		}
	})
	if q.Backward {
		slices.Reverse(logs)
	}
	return logs, err
}

// logOf returns no level for an event that is not logged.
func logOf(e receipt.Entry) Log {
	log := func(level, kind, format string, args ...any) Log {
		text := printable.Line(fmt.Sprintf("%.*s", maxMessage, fmt.Sprintf(format, args...)))
		if e.Repeats > 0 {
			text += fmt.Sprintf(" (%d times)", 1+e.Repeats)
		}
		return Log{e.Time.UTC(), level, text, map[string]string{"event": kind}}
	}
	switch n := e.Network; {
	case e.Start:
		return log("info", "start", "the sandbox started")
	case e.Exit != nil && e.Exit.Code == sandbox.StatusFailed:
		return log("error", "stop", "%s", reasonFor(e.Exit.Code, e.Exit.Reason))
	case e.Exit != nil:
		return log("info", "stop", "%s", reasonFor(e.Exit.Code, e.Exit.Reason))
	case e.Command != nil:
		return log("info", "command", "ran %s", printable.Words(e.Command.Args))
	case n != nil && !n.Allowed:
		return log("warn", "network", "refused %s:%d: %s", n.Host, n.Port, n.Reason)
	case n != nil && n.Reason != "":
		return log("warn", "network", "a connection to %s:%d failed", n.Host, n.Port)
	case n != nil:
		return log("debug", "network", "connected to %s:%d", n.Host, n.Port)
	case e.Package != nil:
		return log("debug", "package", "downloaded %s %s", e.Package.Name, e.Package.Version)
	case e.Omitted != "":
		return log("warn", "omitted", "left out an event of the kind %q, of which there were too many", e.Omitted)
	}
	return Log{}
}

// reasonFor leaves out the words of a failure, which may name the server's files.
func reasonFor(code int, reason string) string {
	switch code {
	case sandbox.StatusFailed:
		return "the sandbox failed"
	case sandbox.StatusTimeout:
		return "the sandbox's time was up"
	}
	return reason
}

// Report adds the receipt up.
func (r Record) Report() (*receipt.Report, error) {
	report, err := r.Activity()
	if err != nil {
		return nil, err
	}
	report.Seconds = max(0, report.Seconds-max(0, r.Created.Sub(report.Started).Seconds()))
	if report.Image, report.Started = r.Template, r.Created; report.ExitCode != nil {
		report.ExitReason = reasonFor(*report.ExitCode, report.ExitReason)
	}
	return report, nil
}

// Receipt says what one of the tenant's sandboxes ran and reached. It may have ended.
func (t Tenant) Receipt(ctx context.Context, id string) (*receipt.Report, error) {
	if _, err := Bulky(ctx); err != nil || !IsID(id) {
		return nil, cmp.Or(err, NoSandbox(id))
	}
	return t.service.Backend.Receipt(ctx, t.Name, id)
}

// Logs is the same as a list of events.
func (t Tenant) Logs(ctx context.Context, id string, q LogQuery) ([]Log, error) {
	if _, err := Bulky(ctx); err != nil || !IsID(id) {
		return nil, cmp.Or(err, NoSandbox(id))
	}
	return t.service.Backend.Logs(ctx, t.Name, id, q)
}
