// Package local runs a service's sandboxes on this computer.
//
// Each is an ordinary kept sandbox with no folder, whose supervisor holds its
// deadline and its network rules, so that both apply while the server is away.
// The rest of what is known of it is a file in its folder. A snapshot is a fork
// that never starts.
//
// It distrusts the names of templates, and all that guests say.
package local

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostmem"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall"
)

// Config describes a Backend.
type Config struct {
	// Dirs are the user's own. The backend keeps its sandboxes apart, under Home.
	Dirs dirs.Dirs
	// Settings give the machine and the network policy. Their folders, variables and secrets are left out.
	Settings settings.Settings
	// Pool is how many sandboxes of the default template wait for a client.
	Pool int
	Log  *slog.Logger
	// StorageKeys lock the vault: see service.OpenVault.
	StorageKeys []string
	// Lazy leaves the default image until a sandbox needs it.
	Lazy bool
}

// Home returns the folders that a Backend uses in place of the user's. Each
// sandbox and each snapshot is one folder in its Sandboxes, named by the ID,
// that can be moved to another Home while neither is open.
func Home(d dirs.Dirs) dirs.Dirs {
	d.State = filepath.Join(d.State, "serve")
	return d
}

// Host has the sandboxes of a Backend.
func (c Config) Host() local.Host { return local.At(Home(c.Dirs)) }

// A Backend is a service.Backend. An entry's turn is taken before mu.
type Backend struct {
	config Config
	host   local.Host
	lock   *os.File
	vault  service.Vault
	// life ends at Close, and running counts what must end first.
	life     context.Context
	end      func()
	running  sync.WaitGroup
	pool     pool
	standbys standbys
	governor governor
	receipts receipts

	mu        sync.Mutex
	sandboxes map[string]*entry
	snapshots map[string]*snapshot
}

// Open makes the default image ready, and takes up the sandboxes that an earlier server left.
func Open(ctx context.Context, c Config) (_ *Backend, err error) {
	b := &Backend{config: c, host: c.Host(), sandboxes: map[string]*entry{}, snapshots: map[string]*snapshot{}}
	b.host.Notices = func(text string) { c.Log.Warn(text) }
	if b.config.Settings, err = service.ForClients(c.Settings); err != nil {
		return nil, err
	}
	if b.lock, err = disk.TryLock(filepath.Join(b.host.Dirs.State, "lock")); errors.Is(err, disk.ErrLocked) {
		return nil, fmt.Errorf("another jetable serve is using %s; stop it, or give this one its own XDG_STATE_HOME", b.host.Dirs.State)
	} else if err != nil {
		return nil, err
	}
	if err = b.openVault(); err == nil && !c.Lazy {
		_, err = b.plan(ctx, b.config.Settings.Image)
	}
	if err != nil {
		return nil, errors.Join(err, b.lock.Close())
	}
	b.life, b.end = context.WithCancel(context.Background())
	wall.Tidy(b.host.Dirs)
	b.openGovernor()
	b.loadReceipts()
	b.load()
	b.startPool()
	return b, nil
}

// Close removes the pool. Clients' sandboxes go on.
func (b *Backend) Close() error {
	b.mu.Lock()
	b.end()
	b.mu.Unlock()
	b.running.Wait()
	return b.lock.Close()
}

// background runs work that ends soon after b.life, unless that has ended.
func (b *Backend) background(work func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.life.Err() == nil {
		b.running.Go(work)
	}
}

// Health implements service.Backend.
func (b *Backend) Health(context.Context) error {
	if err := b.pool.failure.Load(); err != nil {
		return *err
	}
	return hostmem.Read().Check(int64(b.config.Settings.Memory), 0)
}

func (b *Backend) mustKeep() error {
	if b.config.Settings.Keep {
		return nil
	}
	return service.Unsupported.Errorf("this server's wall is %s, and only a virtual machine can be paused or copied", b.config.Settings.Isolation)
}

// discard removes whatever there is of a sandbox or a snapshot. Without its record, the next server would too.
func (b *Backend) discard(id string) {
	_, _ = os.Remove(b.path(id, sandboxFile)), os.Remove(b.path(id, snapshotFile))
	s, err := b.host.Get(id)
	if err == nil {
		err = s.Remove(context.Background(), true)
	}
	if _, statErr := os.Lstat(b.path(id, "")); err != nil && statErr == nil {
		b.config.Log.Error("cannot remove", "sandbox", id, "error", err)
	}
	b.discardReceipt(id)
}
