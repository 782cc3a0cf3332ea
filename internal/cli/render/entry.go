package render

import (
	"cmp"
	"fmt"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
)

// Entry returns one event as a line, or "" for one that only adds to a count.
func Entry(e receipt.Entry) string {
	verb, object := describe(e)
	if verb == "" {
		return ""
	}
	return printable.Line(fmt.Sprintf("%s  %-8s %s", clock(e.Time), verb, object))
}

func describe(e receipt.Entry) (verb, object string) {
	switch {
	case e.Start:
		return "started", "the sandbox"
	case e.Read != nil:
		return "read", e.Read.Path
	case e.Hidden != nil && e.Hidden.Dependencies:
		return "own", e.Hidden.Path
	case e.Hidden != nil:
		return "hid", e.Hidden.Path
	case e.Network != nil && e.Network.Allowed && e.Network.Reason != "":
		return "failed", receipt.Host{Network: *e.Network}.Address()
	case e.Network != nil && e.Network.Allowed:
		return "allowed", receipt.Host{Network: *e.Network}.Address()
	case e.Network != nil:
		return "refused", receipt.Host{Network: *e.Network}.Address()
	case e.Secret != nil:
		return "used", e.Secret.Name + " at " + e.Secret.Host
	case e.Signature != nil:
		return "ssh key", e.Signature.Key + " " + signatureText(*e.Signature)
	case e.Call != nil:
		return "mcp", e.Call.Server + " " + callText(*e.Call)
	case e.Package != nil:
		return "fetched", e.Package.Kind + " " + e.Package.Name + " " + e.Package.Version
	case e.Given != nil:
		return "given", e.Given.From
	case e.Link != nil:
		return "link", e.Link.URL
	case e.Usage != nil:
		return "called", e.Usage.Model
	case e.Command != nil:
		return "ran", printable.Words(e.Command.Args)
	case e.Turn != nil && !e.Turn.End && e.Turn.Command == "":
		return "began", fmt.Sprintf("turn %d: %s", e.Turn.Number, cmp.Or(oneLine(e.Turn.Prompt, rowLength), "(no text)"))
	case e.Shell != nil:
		return "ran", e.Shell.Command
	case e.Exit != nil:
		return "ended", "with " + exitText(*e.Exit)
	}
	return "", ""
}
