//go:build linux

package hosts

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/serve/kube"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/pods"
)

func replicas(t *testing.T, count int) (all []*kube.Backend) {
	t.Setenv("KUBECONFIG", pods.Start(t))
	for range count {
		b, err := kube.Open(t.Context(), kube.Config{Image: "image", Settings: settings.Defaults(), StartTimeout: time.Minute, Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = b.Close() })
		all = append(all, b)
	}
	return all
}

var errFull = errors.New("full")

// Each request that fits makes something and releases its room at once, so that a check is out of date in every way that it can be.
func TestServersNeverOverfillAQuotaTogether(t *testing.T) {
	const quota, requests = 10, 60
	servers := replicas(t, 3)
	var made sync.Map
	var admitted atomic.Int32
	var all sync.WaitGroup
	for i := range requests {
		all.Go(func() {
			r := service.Reservation{Owner: string(rune('a' + i%4)), Running: service.NewID()}
			release, err := servers[i%3].Reserve(t.Context(), r, func(others []service.Reservation) error {
				taken := map[string]bool{}
				for id := range made.Range {
					taken[id.(string)] = true
				}
				for _, other := range others {
					taken[other.Running] = true
				}
				if time.Sleep(time.Duration(i%5) * time.Millisecond); len(taken) >= quota {
					return errFull
				}
				return nil
			})
			if err == nil {
				made.Store(r.Running, true)
				admitted.Add(1)
				release()
			} else if !errors.Is(err, errFull) {
				t.Error(err)
			}
		})
	}
	all.Wait()
	_, err := servers[0].Reserve(t.Context(), service.Reservation{}, func(left []service.Reservation) error {
		if admitted.Load() != quota || len(left) > 0 {
			t.Errorf("%d were admitted, and these are still held: %v", admitted.Load(), left)
		}
		return errFull
	})
	if !errors.Is(err, errFull) {
		t.Error(err)
	}
}

func TestOneTenantsCheckHoldsUpNoOther(t *testing.T) {
	server := replicas(t, 1)[0]
	_, err := server.Reserve(t.Context(), service.Reservation{Owner: "slow"}, func([]service.Reservation) error {
		release, err := server.Reserve(t.Context(), service.Reservation{Owner: "other"}, func([]service.Reservation) error { return nil })
		if err != nil {
			return err
		}
		release()
		return errFull
	})
	if !errors.Is(err, errFull) {
		t.Error(err)
	}
}
