package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/gateway/meter"
	"github.com/jetable/jetable/internal/gateway/preset"
	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// A plan is a request that has been checked, with all that it takes from this computer.
type plan struct {
	task         *Task
	header       receipt.Header
	start        link.Start
	instructions *job.Instructions
	// layers lie over the folders, by their paths. sent has each one's listing, once it has been sent for this plan or a like one.
	layers map[string][]held.Laid
	sent   []listing.Listing
	hidden []event.Hidden
}

// prepare finds the mistakes that need no connection, and asks the user's questions. in is nil but for a job.
func (h *Host) prepare(ctx context.Context, o sandbox.Request, in *job.Instructions) (*plan, error) {
	s := &o.Settings
	server, err := Load(h.Dirs, h.name)
	if err != nil {
		return nil, err
	}
	s.On, s.Name, s.Isolation = server.Name, cmp.Or(s.Name, sandbox.NewName(s.Project)), s.Wall(server.Wall)
	if err := check(*s); err != nil {
		return nil, err
	}
	p := &plan{instructions: in, start: link.Start{Agent: o.WithAgent, AgentRuns: o.AgentRuns, SignIn: o.SignIn, Args: o.Args}}
	if in != nil {
		p.start.Job = &link.Job{File: filepath.Base(in.Path), Content: in.Content()}
		if err := job.Prepare(s); err != nil {
			return nil, err
		}
	}
	if s.DeployKey {
		repository, err := Origin(s.Project)
		if err != nil {
			return nil, err
		}
		p.start.Repository, s.Allow = repository.String(), append(slices.Clone(s.Allow), repository.Address())
	}
	forwarded, err := local.Host{User: h.User}.Forward(o)
	if err != nil {
		return nil, err
	}
	r := record{Version: recordVersion, ID: strings.ToLower(rand.Text()[:12]), Folders: forwarded.Folders, Private: private(h.Dirs), Publish: s.Publish}
	if err := r.checkApart(); err != nil {
		return nil, err
	}
	for _, secret := range forwarded.Secrets {
		r.Secrets = append(r.Secrets, cmp.Or(secret.From, secret.Name))
	}
	if r.SSH = forwarded.SSH; r.SSH != nil {
		forwarded.SSH = &sshagent.Grant{OnServer: true}
		if r.Allow, r.Deny, err = loginRules(*s); err != nil {
			return nil, err
		}
	}
	p.task, p.start.Forwarded, s.Allow = &Task{record: r}, forwarded, forwarded.Allow
	p.start.Prices, _ = os.ReadFile(filepath.Join(h.Dirs.Config, meter.PricesName))
	p.header = receipt.Header{Sandbox: s.Name, Project: s.Project, Subfolder: s.Subfolder, Image: s.Image, Isolation: string(s.Isolation), Review: true, On: server.Name}
	if o.WithAgent {
		p.header.Agent = s.Agent
	}
	if p.header.Race, p.header.Trial = o.Race, o.Trial; s.From.ID != "" {
		if err := p.descend(ctx, h, o); err != nil {
			return nil, err
		}
	}
	p.start.Settings, err = s.Pack()
	return p, err
}

// check refuses what only this computer could give.
func check(s settings.Settings) error {
	own := s.Asked(settings.NeedsThisComputer)
	if len(s.Unreadable) > 0 {
		own = append(own, "policy")
	}
	if source, _ := oci.Parse(s.Image, s.Project); source.IsFile() {
		own = append(own, "image")
	}
	if len(own) > 0 {
		return fmt.Errorf("--%s, or a file that sets it, names something of this computer, which a sandbox on %s cannot reach; leave it out, or give --on %s",
			own[0], s.On, settings.Local)
	}
	return s.CheckWall()
}

// loginRules returns the hosts that the user has named. An open network adds none.
func loginRules(s settings.Settings) (allow, deny []string, err error) {
	agents, err := agent.Load(s.User)
	if err != nil {
		return nil, nil, err
	}
	rules, err := preset.Network(s, preset.Resolve(preset.Image{}, os.Getenv), agents.Presets(), nil)
	return rules.Allow, rules.Deny, err
}

// run sends the folders and starts the task. A sandbox then waits for its command, and a job has begun.
// If the connection is lost on the way and the task has a receipt, it may have started.
func (p *plan) run(s *Server) (started link.Started, err error) {
	if err := p.send(s); err != nil {
		return started, err
	}
	t := p.task
	stream, err := s.link.Open(link.Request{Task: t.ID, Start: &p.start})
	if err == nil {
		defer stream.Close()
		if p.instructions == nil {
			started, err = wire.Receive[link.Started](stream, link.MaxAnswer)
		} else {
			err = p.claim(stream)
		}
	}
	if err = s.Explain(err); err != nil && (t.Job == nil || !errors.Is(err, sandbox.ErrLost)) {
		if t.Job != nil {
			_ = t.Job.Learn(job.NotStarted, "")
		}
		_, t.Receipt = os.RemoveAll(t.Receipt.Dir), nil
	}
	return started, err
}

// send uploads the folders, and starts the receipt that remembers them.
func (p *plan) send(s *Server) (err error) {
	t := p.task
	sent := make([]listing.Listing, len(t.Folders))
	copy(sent, p.sent)
	hidden := slices.Clone(p.hidden)
	for i, f := range t.Folders {
		var kept []event.Hidden
		if sent[i], kept, err = t.upload(s, f, p.layers[f.Host], sent[i]); err != nil {
			return err
		}
		for _, h := range kept {
			if i > 0 {
				h.Path = filepath.Join(f.Host, h.Path)
			}
			hidden = append(hidden, h)
		}
	}
	p.sent, p.hidden = sent, hidden
	if t.Receipt, err = receipt.CreateCopy(s.dirs.Receipts(), p.header); err != nil {
		return err
	}
	for i, f := range t.Folders {
		err = errors.Join(err, sent[i].Save(t.listingFile(f.Host, "sent")), t.holdLayer(f.Host, p.layers[f.Host]))
	}
	for _, h := range hidden[:min(len(hidden), 1000)] {
		t.Receipt.Witness().Record(event.Event{Hidden: &h})
	}
	if t.Job != nil {
		t.Job.Receipt = t.Receipt.ID
	}
	if err = errors.Join(err, t.save()); err != nil {
		_, t.Receipt = os.RemoveAll(t.Receipt.Dir), nil
	}
	return err
}

// claim takes the user's own file, now that the server has found no fault, and tells the server to go.
func (p *plan) claim(stream *link.Stream) error {
	claimed, err := p.instructions.Take(p.header.Sandbox, p.header.Project)
	if err != nil {
		return err
	}
	claimed.Receipt, p.task.Job = p.task.Receipt.ID, &claimed
	if err := p.task.save(); err != nil {
		return err
	}
	return wire.Ask(stream, true)
}
