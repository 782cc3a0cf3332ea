package receipt

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/host/printable"
)

// limits bound a receipt's events. The sizes are in bytes, for each start of a sandbox.
type limits struct {
	reads   int64 // for the files read, the packages, and the calls to servers on the host
	others  int64 // for the distinct events of each other kind
	repeats int64 // for repeats, before they are added up
	story   int64 // for prompts, and for an agent's commands
	delay   time.Duration
}

var defaultLimits = limits{reads: 128 << 20, others: 2 << 20, repeats: 4 << 20, story: 8 << 20, delay: time.Second}

func (l limits) of(kind string) int64 {
	if kind == "read" || kind == "mcp call" || kind == "package" {
		return l.reads
	}
	return l.others
}

// A subject is what makes two events repeats of each other. Each kind has a
// limit of its own, so a flood of refusals cannot crowd out a host that was reached.
type subject struct {
	kind, name, detail string
	port               uint16
}

func subjectOf(e event.Event) subject {
	switch {
	case e.Read != nil:
		return subject{kind: "read", name: e.Read.Path}
	case e.Hidden != nil:
		return subject{kind: "hidden", name: e.Hidden.Path}
	case e.Network != nil && e.Network.Allowed && e.Network.Reason == "":
		return subject{"allowed", e.Network.Host, strconv.FormatBool(e.Network.UDP), e.Network.Port}
	case e.Network != nil && e.Network.Unreached:
		return subject{"unreached", e.Network.Host, strconv.FormatBool(e.Network.UDP) + e.Network.Reason, e.Network.Port}
	case e.Network != nil:
		return subject{"refused", e.Network.Host, strconv.FormatBool(e.Network.UDP) + strconv.FormatBool(e.Network.Quiet) + e.Network.Reason, e.Network.Port}
	case e.Traffic != nil:
		return subject{kind: "traffic", name: e.Traffic.Host, port: e.Traffic.Port}
	case e.Secret != nil:
		return subject{kind: "secret", name: e.Secret.Name, detail: e.Secret.Host}
	case e.Usage != nil:
		return subject{kind: "usage", name: e.Usage.Model, detail: e.Usage.Secret}
	case e.Signature != nil:
		s := e.Signature
		return subject{kind: "signature", name: s.Key, detail: strings.Join([]string{s.Purpose, s.Host, strconv.FormatBool(s.Allowed), s.Reason}, "\x00")}
	case e.Command != nil:
		return subject{kind: "command", name: strings.Join(e.Command.Args, "\x00")}
	case e.Call != nil:
		return subject{kind: "mcp call", name: e.Call.Server, detail: strings.Join([]string{e.Call.Method, e.Call.Name, e.Call.Arguments, e.Call.Refused}, "\x00")}
	case e.Package != nil:
		return subject{kind: "package", name: e.Package.Name, detail: e.Package.Kind + " " + e.Package.Version + " " + e.Package.Host}
	case e.Given != nil:
		return subject{kind: "given", name: e.Given.Path}
	case e.Link != nil:
		return subject{kind: "link", name: e.Link.URL}
	case e.Turn != nil:
		return subject{kind: "turn"}
	case e.Shell != nil:
		return subject{kind: "shell"}
	case e.Exit != nil:
		return subject{kind: "exit"}
	}
	return subject{}
}

// others stands for the hosts and models past the limit, whose bytes and tokens still count.
const others = "(others)"

// overflow returns what is kept of an entry past the limit of its kind.
func overflow(e Entry, kind string) (subject, Entry) {
	switch {
	case e.Traffic != nil:
		e.Traffic.Host, e.Traffic.Port = others, 0
	case e.Usage != nil:
		e.Usage.Model, e.Usage.Secret = others, ""
	default:
		return subject{kind: "omitted", name: kind}, Entry{Event: event.Event{Time: e.Time}, Omitted: kind}
	}
	return subjectOf(e.Event), e
}

// add makes e stand for a repeat too.
func (e *Entry) add(repeat Entry) {
	e.Time = repeat.Time
	e.Repeats++
	if t := repeat.Traffic; t != nil {
		e.Traffic.Sent += t.Sent
		e.Traffic.Received += t.Received
	}
	if u := repeat.Usage; u != nil {
		addUsage(e.Usage, *u)
	}
}

func addUsage(sum *event.Usage, u event.Usage) {
	sum.Input += u.Input
	sum.CacheRead += u.CacheRead
	sum.CacheWrite += u.CacheWrite
	sum.Output += u.Output
	sum.USD += u.USD
	sum.Priced, sum.Assumed = sum.Priced && u.Priced, sum.Assumed || u.Assumed
}

// tidy returns a copy of e that the Writer may keep and change, with its text fit to store.
func tidy(e event.Event) event.Event {
	if e.Read != nil {
		e.Read = &event.Read{Path: text(e.Read.Path)}
	}
	if e.Hidden != nil {
		e.Hidden = &event.Hidden{Path: text(e.Hidden.Path), Dependencies: e.Hidden.Dependencies}
	}
	if e.Network = clone(e.Network); e.Network != nil {
		e.Network.Host, e.Network.Reason = text(e.Network.Host), text(e.Network.Reason)
	}
	if e.Usage = clone(e.Usage); e.Usage != nil {
		e.Usage.Model = text(e.Usage.Model)
	}
	if e.Signature = clone(e.Signature); e.Signature != nil {
		e.Signature.Purpose = text(e.Signature.Purpose)
	}
	if e.Command != nil {
		args := make([]string, len(e.Command.Args))
		for i, arg := range e.Command.Args {
			args[i] = text(arg)
		}
		e.Command = &event.Command{Args: args}
	}
	if e.Turn = clone(e.Turn); e.Turn != nil {
		e.Turn.Prompt, e.Turn.Command = text(e.Turn.Prompt), text(e.Turn.Command)
	}
	if e.Shell = clone(e.Shell); e.Shell != nil {
		e.Shell.Command = text(e.Shell.Command)
	}
	if e.Given = clone(e.Given); e.Given != nil {
		e.Given.From, e.Given.Path = text(e.Given.From), text(e.Given.Path)
	}
	if e.Package = clone(e.Package); e.Package != nil {
		e.Package.Name, e.Package.Version = text(e.Package.Name), text(e.Package.Version)
	}
	e.Traffic, e.Secret, e.Call, e.Link = clone(e.Traffic), clone(e.Secret), clone(e.Call), clone(e.Link)
	return e
}

func clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

// maxText is the longest string that is stored whole.
const maxText = 8 << 10

// text cuts a long string short, and spells out one that JSON cannot carry.
func text(s string) string {
	s = cut(s, maxText)
	if !utf8.ValidString(s) {
		return printable.Line(s)
	}
	return s
}

func cut(s string, most int) string {
	if len(s) > most {
		return strings.ToValidUTF8(s[:most], "") + "…"
	}
	return s
}
