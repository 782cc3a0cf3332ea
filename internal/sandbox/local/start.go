package local

import (
	"cmp"
	"context"
	"errors"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/launch"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
)

// Start implements sandbox.Host.
func (h Host) Start(ctx context.Context, r sandbox.Request) (sandbox.Sandbox, error) {
	if h.IsUnsupervised(r.Settings) {
		return nil, errors.New("on macOS the process wall runs one command, with `jetable run`; use another --isolation")
	}
	p, err := h.prepare(ctx, r, nil)
	if err != nil {
		return nil, err
	}
	p.sayAgent()
	ctx, stop := h.Interruptible(ctx)
	defer stop()
	s, err := p.Start(ctx)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return s, nil
}

// A Plan is a start that has been checked, for callers that have something to do between its steps.
type Plan struct {
	// Spec has its name, folders and secrets after Prepare, and is whole after Make. It may be changed until Start.
	Spec supervisor.Spec
	// Agent is set if the request was for one.
	Agent sandbox.Agent

	host    Host
	request launch.Request
	// stock is nil for a sandbox that starts from the folders as they are.
	stock *stock
	// interactive says that the agent runs with no arguments, and so may ask the user to sign in.
	interactive, made bool
}

// Prepare is the first step. It finds the mistakes and asks the user's questions, and does nothing slow.
func (h Host) Prepare(r sandbox.Request) (*Plan, error) {
	return h.prepare(context.Background(), r, nil)
}

// prepare is given a race's stock, or nil.
func (h Host) prepare(ctx context.Context, r sandbox.Request, k *stock) (p *Plan, err error) {
	p = &Plan{host: h, request: h.request(r), stock: k}
	if r.WithAgent {
		if p.Agent, err = p.request.AddAgent(); err != nil {
			return nil, err
		}
	}
	if r.AgentRuns {
		p.interactive, p.request.Args = len(r.Args) == 0, p.Agent.Plan.Command(r.Args...)
	}
	p.Spec, err = p.request.Begin()
	if h.sayAll(p.request.Notices); err != nil || k == nil && r.Settings.From.ID == "" {
		return p, err
	}
	if k == nil {
		if p.stock, err = h.hold(ctx, sandbox.NewName("from"), r); err != nil {
			return nil, err
		}
	}
	if err = p.descend(r.Args); err != nil {
		p.release()
	} else if r.AgentRuns && p.Agent.Plan.Continues {
		p.Spec.Args = p.Agent.Plan.Command(p.Agent.Definition.Continuing(r.Args)...)
	}
	return p, err
}

// release lets go of a stock that is the plan's alone.
func (p *Plan) release() {
	if p.stock != nil && !p.stock.shared {
		p.stock.Close()
	}
}

// Make is the second. It makes what is missing: the image, the images derived from it, and the template.
func (p *Plan) Make(ctx context.Context) error {
	if p.made {
		return nil
	}
	b := Builder{p.request}
	var base image.Image
	var err error
	if b.Machine != nil {
		base = b.Machine.Image
	} else {
		base, err = b.base(ctx)
	}
	if err == nil {
		err = b.Complete(ctx, &p.Spec, base)
	}
	if p.made = err == nil; p.made && p.stock != nil {
		p.inherit()
	}
	return err
}

// Start is the last, and calls Make if nobody has.
func (p *Plan) Start(ctx context.Context) (*Sandbox, error) {
	defer p.release()
	err := p.Make(ctx)
	if err == nil && p.stock != nil {
		err = p.pin()
	}
	if err != nil {
		return nil, err
	}
	return p.host.boot(ctx, p.Spec)
}

// boot hands a spec to a new supervisor, and returns when the sandbox can run commands.
func (h Host) boot(ctx context.Context, spec supervisor.Spec) (*Sandbox, error) {
	lifeline, ready, err := supervisor.Launch(ctx, spec)
	if err != nil {
		return nil, err
	}
	h.Say(ready.Notice)
	h.SayPorts(ready.Record.Ports)
	s := &Sandbox{host: h, record: ready.Record, args: spec.Args, lifeline: lifeline}
	if spec.Origin == nil || !spec.Origin.Warm {
		s.runStartScript(ctx, spec.Files)
	}
	return s, nil
}

func (h Host) request(r sandbox.Request) launch.Request {
	request := launch.Request{Request: r, Dirs: h.Dirs}
	if r.Forwarded != nil {
		request.Secrets = r.Forwarded.Secrets
	}
	return request
}

func (h Host) sayAll(notices []string) {
	for _, notice := range notices {
		h.Say(notice)
	}
}

func (p *Plan) sayAgent() {
	if p.Agent.Plan == nil {
		return
	}
	p.host.sayAll(p.Agent.Plan.Warnings)
	if p.interactive && !p.Agent.Ready {
		p.host.Say(p.Agent.Definition.SignInHelp())
	}
}

// Anticipate starts the supervisor of the next sandbox, which then gets ready while its plan is made.
// If there is no sandbox, it ends with this process.
func (h Host) Anticipate() { supervisor.Anticipate(h.Dirs) }

// IsImported reports whether the settings' image is an imported disk, which can run only driver.Console.
func (h Host) IsImported(s settings.Settings) bool {
	_, imported := h.request(sandbox.Request{Settings: s}).Imported()
	return imported
}

// Forward gathers what a server needs of this computer to start r, and asks the questions that Prepare would.
func (h Host) Forward(r sandbox.Request) (sandbox.Forwarded, error) {
	request := h.request(r)
	forwarded, err := request.Forward()
	h.sayAll(request.Notices)
	return forwarded, err
}

// Survey reports on each part of the user's set-up for the settings' agent.
func (h Host) Survey(s settings.Settings) ([]agent.Item, error) {
	request := h.request(sandbox.Request{Settings: s})
	items, err := request.Survey()
	h.sayAll(request.Notices)
	return items, err
}

// ConfirmFolders asks now the questions that Prepare would, for a request that is to be started several times.
func (h Host) ConfirmFolders(r *sandbox.Request) error {
	request := h.request(*r)
	_, err := request.ConfirmFolders()
	r.Confirm = request.Confirm
	return err
}
