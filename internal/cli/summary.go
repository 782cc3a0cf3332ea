package cli

import "github.com/jetable/jetable/internal/history/receipt"

// summarize says in a few lines what a sandbox did. It says nothing if it touched nothing.
func (a *app) summarize(id string) {
	if id == "" || a.signingIn {
		return
	}
	r, err := receipt.Find(a.dirs.Receipts(), id)
	var report *receipt.Report
	if err == nil {
		report, err = r.Report()
	}
	if err != nil {
		a.say("cannot read the receipt: " + err.Error())
		return
	}
	for _, line := range report.Summary() {
		a.say(line)
	}
	a.collectDaily()
}
