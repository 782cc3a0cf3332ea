// Package provision prepares a Debian or Ubuntu server to run sandboxes, and
// takes that back. Root's work there is in the scripts that it carries.
//
// It distrusts what the server prints, which is bounded, and shown only as text.
// It sends the server public keys, and never reads a private one.
package provision

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/remote"
)

const (
	// libDir holds jetable on the server.
	libDir = "/usr/local/lib/jetable"
	// serverFormat is that of what the scripts keep on the server.
	serverFormat = 1
)

// DefaultPorts are for git over SSH, package mirrors and the models.
func DefaultPorts() []int { return []int{22, 80, 443} }

// A User is told the plan, and answers questions.
type User struct {
	Output io.Writer
	// Confirm returns nil if the user agrees to what it states.
	Confirm func(statement string) error
	// Password asks for the one that sudo wants.
	Password func(prompt string) (string, error)
}

// A Setup is what the user asks for.
type Setup struct {
	User
	Dirs   dirs.Dirs
	Remote remote.Remote
	// Binary is the jetable to install, if it is not this one.
	Binary string
	// Images are this computer's, to be copied.
	Images []string
	// Harden secures the server itself. RollbackAfter is the time that a new login then has.
	Harden        bool
	RollbackAfter time.Duration
	// DryRun stops after the plan.
	DryRun bool
}

// Run sets the server up, or brings it up to date. The remote is recorded before
// the first change, so that a setup that fails can be repeated or removed.
func (s Setup) Run(ctx context.Context) error {
	s.Remote.Program = libDir + "/jetable"
	server, err := connect(s.Remote)
	if err != nil {
		return err
	}
	defer server.close()
	f, err := server.survey(ctx)
	if err != nil {
		return err
	}
	p, err := newPlan(s, f)
	if err != nil {
		return err
	}
	images, err := findImages(s.Dirs, s.Images, f.one("arch"))
	if err != nil {
		return err
	}
	if p.programs, err = findPrograms(ctx, s.Dirs.Data, s.Binary, f.one("arch")); err != nil {
		return err
	}
	if fmt.Fprint(s.Output, p); s.DryRun {
		return nil
	}
	if err := s.Confirm("this changes " + s.Remote.Host + " as the plan says"); err != nil {
		return err
	}
	if err := server.becomeRoot(ctx, f, s.Password); err != nil {
		return err
	}

	r := s.Remote
	r.System, r.Arch = f.one("system"), f.one("arch")
	if err := r.Save(s.Dirs); err != nil {
		return err
	}
	if err := p.install(ctx, server); err != nil {
		return fmt.Errorf("%w\n`jetable remote setup %s` goes on from here, and `jetable remote rm %[2]s` takes it back", err, r.Name)
	}
	report, err := p.prove(ctx, server)
	if err != nil {
		return err
	}
	if r.Wall, r.Release, r.SetUp = report.Wall, report.Release, time.Now(); !report.Usable() {
		r.Wall = ""
		return errors.Join(fmt.Errorf("%s cannot be used until the faults above are mended; then run `jetable remote setup %[1]s`", r.Name), r.Save(s.Dirs))
	}
	if err := r.Save(s.Dirs); err != nil {
		return err
	}
	for i, image := range images {
		if err := server.sendImage(ctx, s.Images[i], image); err != nil {
			return err
		}
	}
	if s.Harden {
		if err := p.harden(ctx, server); err != nil {
			return err
		}
	}
	r.Hardened = s.Harden || f.has("hardened")
	if err := r.Save(s.Dirs); err != nil {
		return err
	}
	if len(report.Homes) > 0 {
		return fmt.Errorf("%s can be used, but %s can enter other homes; run `jetable remote setup %[1]s` again to close them", r.Name, r.Account)
	}
	progress.Say(fmt.Sprintf("%s is ready, with the %s wall; `jetable --on %[1]s` runs there", r.Name, r.Wall))
	return nil
}

// install does root's work.
func (p plan) install(ctx context.Context, s *session) error {
	if len(p.packages) > 0 {
		step := progress.Begin("installing packages")
		_, err := s.do(ctx, task{script: "packages", vars: vars{"packages": strings.Join(p.packages, " ")}, shown: step})
		if err := step.End(err); err != nil {
			return err
		}
	}
	if p.programs.stamp != p.facts.one("stamp") {
		if err := s.upload(ctx, p.programs); err != nil {
			return err
		}
	}
	step := progress.Begin("making the account and its rules")
	_, err := s.do(ctx, task{script: "account", vars: vars{
		"format": strconv.Itoa(serverFormat), "keys": strings.Join(p.keys, "\n"), "ports": list(slices.Sorted(slices.Values(p.Remote.Ports))),
		"apparmor": strings.Repeat("yes", len(p.facts["apparmor"])), "rules_script": "#!/bin/bash\n" + source("rules", nil),
	}})
	return step.End(err)
}
