package cli

import (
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
	sandbox *settings.Flags
	pool    int
	kube    kubeOptions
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
	flags.StringVar(&o.KeysFile, "keys", "", "admit more tenants: a name, a key and any limits on each line of `FILE`")
	flags.IntVar(&o.pool, "pool", 2, "keep `N` sandboxes ready")
	flags.BoolVar(&o.Interpreter, "interpreter", false, "build the code interpreter's template before serving, unless that has been done")
	o.BindLimits(flags)
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")

	o.kube.bind(command)

	o.sandbox = settings.BindOnly(flags, settings.Served)
	return command
}

func (a *app) serve(ctx context.Context, o serveOptions) (err error) {
	if err := o.CheckLimits(); err != nil {
		return err
	}
	if o.pool < 0 {
		return errors.New("--pool must be at least 0")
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
	o.OperatorKey = key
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
	sandboxes := serve.Sandboxes{Dirs: a.dirs, Settings: chosen, Pool: o.pool, StorageKeys: serve.StorageKeysFromEnvironment()}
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
	ready := func() {
		fmt.Printf("export E2B_API_URL=%s\nexport E2B_SANDBOX_URL=%[1]s\nexport E2B_API_KEY=%s\n", printable.Word(s.URL), shown)
	}
	return errors.Join(s.Serve(ctx, backend, ready), backend.Close())
}
