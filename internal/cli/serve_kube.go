package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/serve"
)

// kubeOptions are the flags of serve that put sandboxes in pods.
type kubeOptions struct {
	serve.Cluster
	on bool
	// others are the flags that need --kubernetes.
	others *pflag.FlagSet
}

func (o *kubeOptions) bind(serve *cobra.Command) {
	o.others = pflag.NewFlagSet("", pflag.ContinueOnError)
	o.others.SortFlags = false
	o.others.StringVar(&o.Image, "pod-image", "", "run the pods from this container `IMAGE`")
	o.others.StringVar(&o.Namespace, "namespace", "", "make the pods in this `NAMESPACE` (default: kubectl's, or the server's own)")
	o.others.StringVar(&o.KVMResource, "kvm-resource", "", "have each pod ask for /dev/kvm by this resource's `NAME` (default: emulate)")
	o.others.StringVar(&o.TemplateFile, "pod-template", "", "add what this YAML `FILE` has to each pod")
	o.others.StringVar(&o.Volume, "volume", "", "keep paused sandboxes and snapshots in this `FOLDER`, which all replicas share")
	o.others.DurationVar(&o.StartTimeout, "start-timeout", 5*time.Minute, "the longest `TIME` that a pod may take to start, or to be stored")
	serve.Flags().BoolVar(&o.on, "kubernetes", false, "put each sandbox in a pod")
	serve.Flags().AddFlagSet(o.others)
	serve.AddCommand(newPodCommand())
}

func (o *kubeOptions) check(key string) (err error) {
	o.others.VisitAll(func(f *pflag.Flag) {
		if f.Changed && !o.on {
			err = fmt.Errorf("--%s needs --kubernetes", f.Name)
		}
	})
	if o.on && key == "" {
		return errors.New("each replica would make up a key of its own; with --kubernetes, set " + serve.KeyVariable)
	}
	return err
}

func newPodCommand() *cobra.Command {
	var o serve.PodOptions
	command := &cobra.Command{
		Use: "pod", Short: "Be a sandbox's pod", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := console.Interruptible(cmd.Context())
			defer stop()
			return serve.BePod(ctx, o, os.Stdout, slog.New(slog.NewJSONHandler(os.Stderr, nil)))
		},
	}
	command.Flags().StringVar(&o.Servers, "servers", "", "the servers' public `KEY`")
	command.Flags().DurationVar(&o.Wait, "wait", 0, "end if no sandbox is given in this `TIME`")
	command.Flags().BoolVar(&o.KVM, "kvm", false, "refuse to emulate")
	return command
}
