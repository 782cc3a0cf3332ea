package local

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/share"
)

// descend has a plan that has been begun start from its stock. args are the user's own for the agent.
func (p *Plan) descend(args []string) error {
	k, r := p.stock, p.request
	o := &supervisor.Origin{Cradle: k.cradle.Name, Brief: k.shared || r.Trial}
	o.Race, o.Trial, o.Frozen, p.Spec.Origin = r.Race, r.Trial, k.frozen, o
	if !k.frozen.IsZero() {
		p.Spec.Folders = share.FrozenIn(p.Spec.Folders, k.cradle.Frozen())
	}
	if k.source == nil {
		return nil
	}
	if o.Source = k.source.ID; k.files.Turn != receipt.AsLeft {
		o.SourceTurn = new(k.files.Turn)
	}
	if r.Forwarded == nil { // or the user's computer has laid them out
		if err := k.source.CheckProject(p.Spec.Project); err != nil {
			return err
		}
		o.Files = &k.files
	}
	if d := p.Agent.Definition; d != nil && d.Name == k.source.Agent && k.source.Talked(k.files.Turn) && k.source.Conversation("") != "" {
		o.Continues, o.Talk, p.Agent.Plan.Continues = true, &k.talk, true
	}
	if k.seed == nil {
		return nil
	}
	then := k.source.PointOf(k.files.Turn, k.seed.Mark)
	if cold := p.whyCold(); cold != "" && k.seed.Snapshot && r.WithAgent {
		p.host.Say(fmt.Sprintf("%s starts in a new machine, and not in that of %s, since %s", p.Agent.Definition.Title, k.source.Sandbox, cold))
	} else if o.Warm = k.seed.Snapshot && r.WithAgent; o.Warm {
		p.request.Machine, p.Spec.Image = new(k.seed.Spec.Machine), k.seed.Spec.Image
		if o.Files != nil {
			o.Files = &then
		}
		if o.Live = len(args) == 0 && p.canGoOn(k.seed.AgentArgs()); o.Live {
			o.Talk = &then
		}
	}
	// What was installed for one system may not run on another.
	if theirs := k.seed.Spec; o.Warm || p.platform() == theirs.Image && r.Settings.GuestDisk == (theirs.Lasting.Store == "") {
		p.Spec.Lasting.Store, o.Own = theirs.Lasting.Store, &then
	}
	return nil
}

func (p *Plan) platform() string {
	if p.request.Settings.Isolation.Has(settings.HostFiles) {
		return ""
	}
	return p.Spec.Image
}

// whyCold says why the seed's machine is not the one that the request asks for, if it is not.
func (p *Plan) whyCold() string {
	s, usual, theirs := p.request.Settings, settings.Defaults(), p.stock.seed.Spec
	guestPath := func(a, b share.Folder) bool { return a.Guest == b.Guest }
	switch m := theirs.Machine; {
	case p.Spec.Agent != theirs.Agent:
		return "that has another agent"
	case s.Isolation != m.Wall(), s.Image != "" && p.Spec.Image != theirs.Image:
		return "that has another wall or image"
	case s.CPUs != usual.CPUs && s.CPUs != m.CPUs, s.Memory != usual.Memory && int64(s.Memory) != m.Memory, s.Disk != usual.Disk && int64(s.Disk) != m.Disk:
		return "that has another size"
	case !slices.EqualFunc(p.Spec.Folders, theirs.Folders, guestPath):
		return "that shares other folders"
	}
	return ""
}

// canGoOn reports whether an agent that runs with that command line is at its prompt, and as the request would have started it.
func (p *Plan) canGoOn(running []string) bool {
	wanted, model := p.Agent.Plan.Command(), p.request.Settings.Model
	has := func(ending string) bool {
		return slices.ContainsFunc(wanted, func(arg string) bool { return strings.HasSuffix(arg, ending) })
	}
	return len(running) >= len(wanted) && slices.Equal(running[:len(wanted)], wanted) && (model == "" || has("="+model)) &&
		!p.Agent.Definition.Prints(running) && len(p.Spec.Bridges)+len(p.stock.seed.Spec.Bridges) == 0
}

// inherit completes the spec of a plan that has a stock.
func (p *Plan) inherit() {
	k, spec := p.stock, &p.Spec
	if k.shared {
		spec.Policy.Pool = k.cradle.Pool()
	}
	if !spec.Origin.Warm {
		return
	}
	// The programs that run in it know the secrets by their old placeholders.
	for _, secret := range slices.Clone(spec.Secrets) {
		for _, old := range k.seed.Spec.Secrets {
			if old.Name == secret.Name && old.Placeholder != secret.Placeholder {
				secret.Placeholder = old.Placeholder
				spec.Secrets = append(spec.Secrets, secret)
			}
		}
	}
}

// pin fixes the guest-only folders for all of the stock's sandboxes, now that the project's setup has filled them.
func (p *Plan) pin() error {
	if p.Spec.Origin.Own != nil {
		return nil
	}
	return p.stock.cradle.Pin(p.Spec.Lasting)
}
