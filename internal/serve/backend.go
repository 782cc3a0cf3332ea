package serve

import (
	"context"
	"io"
	"log/slog"
	"path/filepath"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/serve/kube"
	"github.com/jetable/jetable/internal/serve/kube/pod"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/local"
	"github.com/jetable/jetable/internal/settings"
)

// Sandboxes says where and how a server's sandboxes run.
type Sandboxes struct {
	Dirs     dirs.Dirs
	Settings settings.Settings
	// Pool is how many wait for a client.
	Pool int
	// StorageKeys lock the key to the secrets that are stored: see service.OpenVault.
	StorageKeys []string
	// Cluster, unless it is nil, puts each in a pod.
	Cluster *Cluster
}

// A Cluster is where pods run. Its settings, spares and log are taken from the server's.
type Cluster struct {
	kube.Config
	// TemplateFile, unless it is empty, has what each pod also has.
	TemplateFile string
}

// A Backend is what a Server serves. Its sandboxes go on when it is closed.
type Backend interface {
	service.Backend
	io.Closer
}

// Open returns when sandboxes can be made.
func (s Sandboxes) Open(ctx context.Context, log *slog.Logger) (_ Backend, err error) {
	if s.Cluster == nil {
		return local.Open(ctx, local.Config{Dirs: s.Dirs, Settings: s.Settings, Pool: s.Pool, StorageKeys: s.StorageKeys, Log: log})
	}
	c := s.Cluster.Config
	if c.Settings, c.Spares, c.StorageKeys, c.Log = s.Settings, s.Pool, s.StorageKeys, log; s.Cluster.TemplateFile != "" {
		if c.Template, err = kube.ReadTemplate(s.Cluster.TemplateFile); err != nil {
			return nil, err
		}
	}
	return kube.Open(ctx, c)
}

// KeyPath is where a server keeps the key that it made up.
func KeyPath(d dirs.Dirs) string { return filepath.Join(local.Home(d).State, "key.json") }

// Defaults returns a Config with the usual limits.
func Defaults() Config { return Config{Limits: service.DefaultLimits()} }

// PodOptions are the arguments that a server gives to a pod.
type PodOptions = pod.Options

// BePod is the process of a sandbox's pod. It writes the pod's key to out.
func BePod(ctx context.Context, o PodOptions, out io.Writer, log *slog.Logger) error {
	o.Local.Log = log
	return pod.Serve(ctx, o, out)
}
