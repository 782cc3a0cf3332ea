package provision

import (
	"context"
	"fmt"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/remote/proof"
)

// Prove has the account try again what it must not be able to do.
func Prove(ctx context.Context, r remote.Remote) (proof.Report, error) {
	report, err := (&session{Remote: r}).prove(ctx, "--wall", string(r.Wall))
	if err != nil && !remote.Lost(err) {
		err = fmt.Errorf("%w; run `jetable remote setup %s`", err, r.Name)
	}
	return report, err
}

func (s *session) prove(ctx context.Context, args ...string) (proof.Report, error) {
	output, err := s.jetable(ctx, nil, append([]string{"remote", "prove"}, args...)...)
	if err != nil {
		return proof.Report{}, err
	}
	return proof.Parse(output)
}

// prove chooses the wall, shows the proofs, and offers to close the homes that are open.
func (p plan) prove(ctx context.Context, s *session) (proof.Report, error) {
	progress.Say("proving the separation, as " + s.Account)
	report, err := s.prove(ctx, "--choose")
	if remote.Lost(err) {
		return report, fmt.Errorf("%w\n%s cannot log in; give your own key with --key, or add the account to AllowUsers or AllowGroups if sshd has those", err, s.Account)
	} else if err != nil {
		return report, err
	}
	if homes := report.Homes; len(homes) > 0 {
		mend := printable.Line("chmod o-rwx " + printable.Words(homes))
		if p.Confirm(fmt.Sprintf("%s can enter other users' homes, and `%s` closes them", s.Account, mend)) == nil {
			progress.Say("closing other users' homes: " + mend)
			if _, err := s.do(ctx, task{script: "homes", vars: vars{"homes": strings.Join(homes, "\n")}}); err != nil {
				return report, err
			}
			if report, err = s.prove(ctx, "--choose"); err != nil {
				return report, err
			}
		}
	}
	report.Print(p.Output)
	return report, nil
}
