package render

import (
	"strings"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/event"
)

// These tables list what crossed the wall at the user's wish.

func callTable(r *receipt.Report) table {
	t := table{title: "MCP calls on this computer"}
	for _, c := range r.Calls {
		t.add(c.Server, receipt.Count(c.Count, "call"), callText(c.Call))
	}
	return t
}

func callText(c event.Call) string {
	if c.Refused != "" {
		return "did not start: " + c.Refused
	}
	return strings.TrimSpace(c.Method + " " + c.Name + " " + c.Arguments)
}

func givenTable(r *receipt.Report) table {
	t := table{title: "Pasted and dropped"}
	for _, g := range r.Given {
		t.add(clock(g.First), g.From, receipt.Bytes(g.Size), "as "+g.Path)
	}
	return t
}

func linkTable(r *receipt.Report) table {
	t := table{title: "Links that it asked to open"}
	for _, l := range r.Links {
		t.add(clock(l.First), l.URL)
	}
	return t
}
