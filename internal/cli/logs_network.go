package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/jetable/jetable/internal/cli/render"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
)

// networkLog prints the gateway's decisions for a sandbox, which may have ended.
func networkLog(ctx context.Context, host sandbox.Recorder, r *receipt.Receipt, follow bool) error {
	return host.Events(ctx, r, follow, func(e receipt.Entry) {
		if line := networkLine(e, r.Sandbox); line != "" {
			fmt.Println(line)
		}
	})
}

func networkLine(e receipt.Entry, sandbox string) string {
	n := e.Network
	if n == nil {
		if e.Secret != nil || e.Usage != nil || e.Signature != nil {
			return render.Entry(e)
		}
		return ""
	}
	verb, text := "allowed", receipt.Host{Network: *n}.Address()
	if n.Reason != "" {
		verb, text = "failed", text+": "+n.Reason
	}
	if !n.Allowed {
		verb = "refused"
	}
	if n.Remedy != "" {
		text += "; jetable allow --name " + printable.Word(sandbox) + " " + printable.Word(n.Remedy)
	}
	return printable.Line(fmt.Sprintf("%s  %-8s %s", e.Time.Local().Format(time.TimeOnly), verb, text))
}
