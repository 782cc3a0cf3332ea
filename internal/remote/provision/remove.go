package provision

import (
	"context"
	"fmt"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/remote"
)

// Remove takes from a server what setups have added.
func Remove(ctx context.Context, r remote.Remote, user User) error {
	s, err := connect(r)
	if err != nil {
		return err
	}
	defer s.close()
	f, err := s.survey(ctx)
	if err != nil {
		return fmt.Errorf("%w\nif the server is gone, `jetable remote rm --forget %s` drops it from the list", err, r.Name)
	}
	fmt.Fprintf(user.Output, "To be removed from %s:\n", r.Name)
	if f.has("account") {
		fmt.Fprintf(user.Output, "  - the account %s, with its sandboxes, its receipts and any result that was not applied\n", f.one("account"))
	}
	fmt.Fprintln(user.Output, "  - jetable, and its firewall rules")
	if f.has("added") {
		fmt.Fprintf(user.Output, "  - the packages that it installed, unless others need them: %s\n", printable.Line(strings.Join(f["added"], ", ")))
	}
	if f.has("hardened") {
		fmt.Fprintln(user.Output, "  - the hardening: SSH's settings, inbound connections and updates are again as they were before")
	}
	if err := user.Confirm("this removes all that from " + r.Host); err != nil {
		return err
	}
	if err := s.becomeRoot(ctx, f, user.Password); err != nil {
		return err
	}
	step := progress.Begin("removing it")
	output, err := s.do(ctx, task{script: "remove", shown: step})
	if kept := parseFacts(output)["kept"]; step.End(nil) == nil && len(kept) > 0 {
		progress.Say(printable.Line("these packages are in use, and stay: " + strings.Join(kept, ", ")))
	}
	return err
}
