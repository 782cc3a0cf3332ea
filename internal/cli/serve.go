package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/serve"
	"github.com/jetable/jetable/internal/settings"
)

func init() { register(newServeCommand) }

// serveOptions are serve's flags.
type serveOptions struct {
	serve.Config
	sandbox  *settings.Flags
	keysFile string
	pool     int
	kube     kubeOptions
}

func newServeCommand(a *app) *cobra.Command {
	o := serveOptions{Config: serve.Defaults()}
	command := &cobra.Command{
		Use:   "serve [--listen ADDR]",
		Short: "Offer sandboxes to programs, through E2B's and Vercel's APIs",
		Long: `Offer sandboxes to programs, through E2B's and Vercel's APIs, and print the
variables that point E2B's SDK here.

The sandboxes see no folder, variable or secret of this computer. The network
flags are the most that a client can have. Sandboxes outlive the server, and
end at their timeouts without it.`,
		Example: "  jetable serve\n  jetable serve --open-network --memory 1G --pool 4\n" +
			"  jetable serve --listen :443 --tls-cert cert.pem --tls-key key.pem --keys keys.txt",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), o) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.Listen, "listen", serve.DefaultAddress, "listen on `ADDR`")
	flags.StringVar(&o.CertFile, "tls-cert", "", "serve TLS with the certificates in this PEM `FILE`")
	flags.StringVar(&o.KeyFile, "tls-key", "", "and the private key in this `FILE`")
	flags.BoolVar(&o.PlainHTTP, "plain-http", false, "listen beyond loopback without TLS")
	flags.StringVar(&o.Domain, "domain", "", "name sandboxes' ports PORT-ID.`DOMAIN` (default: the name that the client used)")
	flags.StringVar(&o.keysFile, "keys", "", "admit more tenants: a name and a key on each line of `FILE`")
	flags.IntVar(&o.pool, "pool", 2, "keep `N` sandboxes ready")
	flags.IntVar(&o.Limits.Total, "max-sandboxes", o.Limits.Total, "run at most `N` sandboxes")
	flags.IntVar(&o.Limits.Running, "max-per-tenant", 0, "and at most `N` for one tenant (default: the same)")
	flags.IntVar(&o.Limits.Stored, "max-stored", o.Limits.Stored, "keep at most `N` paused sandboxes and snapshots for one tenant")
	flags.DurationVar(&o.Limits.Timeout, "max-timeout", o.Limits.Timeout, "the longest `TIME` that a client may ask for")
	flags.Var((*settings.Size)(&o.Limits.Upload), "max-upload", "the most that one request may write to a sandbox's files")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")

	o.kube.bind(command)

	o.sandbox = settings.BindOnly(flags, settings.Served)
	return command
}

func (a *app) serve(ctx context.Context, o serveOptions) (err error) {
	o.Limits.Running = cmp.Or(o.Limits.Running, o.Limits.Total)
	if l := o.Limits; min(l.Total, l.Running) < 1 || min(l.Stored, o.pool) < 0 || l.Timeout <= 0 {
		return errors.New("--max-sandboxes, --max-per-tenant and --max-timeout must be above 0, and --max-stored and --pool at least 0")
	}
	chosen, err := settings.LoadFlags(a.dirs, o.sandbox)
	if err != nil {
		return err
	}
	// A key that the operator gave is not printed: standard output may be a log.
	key, shown := serve.KeyFromEnvironment(), `"$`+serve.KeyVariable+`"`
	if err := o.kube.check(key); err != nil {
		return err
	}
	if key == "" {
		if key, err = serve.StoredKey(serve.KeyPath(a.dirs)); err != nil {
			return err
		}
		shown = printable.Word(key)
	}
	if o.Keys, err = serve.Keys(key, o.keysFile); err != nil {
		return err
	}
	if o.Log = slog.New(slog.NewJSONHandler(os.Stderr, nil)); isTerminal(os.Stderr) {
		o.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))
	}
	s, err := serve.Listen(o.Config)
	if err != nil {
		return err
	}
	defer s.Close()

	ctx, stop := console.Interruptible(ctx)
	defer stop()
	sandboxes := serve.Sandboxes{Dirs: a.dirs, Settings: chosen, Pool: o.pool}
	if o.kube.on {
		sandboxes.Cluster = &o.kube.Cluster
	}
	backend, err := sandboxes.Open(ctx, o.Log)
	if err != nil {
		return err
	}
	if !chosen.OpenNetwork && !chosen.Offline && len(chosen.Allow) == 0 {
		o.Log.Info("sandboxes reach only package mirrors; --allow or --open-network gives clients more")
	}
	fmt.Printf("export E2B_API_URL=%s\nexport E2B_SANDBOX_URL=%[1]s\nexport E2B_API_KEY=%s\n", printable.Word(s.URL), shown)
	return errors.Join(s.Serve(ctx, backend), backend.Close())
}
