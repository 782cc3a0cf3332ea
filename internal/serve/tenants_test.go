package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/test/fixture/backend"
)

// A running server has the tenants in a file.
type running struct {
	*Server
	t *testing.T

	mu  sync.Mutex
	log strings.Builder
}

func (r *running) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *running) logged(text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(r.log.String(), text)
}

func run(t *testing.T, memory *backend.Memory, keys string) *running {
	r := &running{t: t}
	var err error
	r.Server, err = Listen(Config{Listen: "0", OperatorKey: "first", KeysFile: write(t, []byte(keys)), Limits: service.DefaultLimits(), Log: slog.New(slog.NewTextHandler(r, nil))})
	if err != nil {
		t.Fatal(err)
	}
	var served sync.WaitGroup
	served.Go(func() { _ = r.Serve(t.Context(), memory, func() {}) })
	t.Cleanup(served.Wait)
	return r
}

func (r *running) ask(method, path, key string) (status int, header http.Header) {
	request, _ := http.NewRequestWithContext(r.t.Context(), method, r.URL+path, nil)
	request.Header.Set("X-Api-Key", key)
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Error(err)
		return 0, nil
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode, response.Header
}

func (r *running) want(status int, key string) {
	r.t.Helper()
	if got, _ := r.ask("GET", "/sandboxes", key); got != status {
		r.t.Errorf("%s got %d, and not %d", key, got, status)
	}
}

func TestKeysAndLimitsReloadWithoutARestart(t *testing.T) {
	t.Parallel()
	r := run(t, &backend.Memory{}, "a old")
	replace := func(text, logged string) {
		if err := disk.WriteFile(r.config.KeysFile, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for end := time.Now().Add(time.Minute); r.logged(logged) == 0; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(end) {
				t.Fatal("never:", logged)
			}
		}
	}
	r.want(401, "new")
	replace("a new max-per-tenant=1", "keys reloaded")
	r.want(401, "old")
	for _, wanted := range []int{201, 429} {
		if status, _ := r.ask("POST", "/sandboxes", "new"); status != wanted {
			t.Error(status)
		}
	}
	replace("a", "the keys stay as they were")
	r.want(200, "new")
}

func TestAFloodIsRefusedAndTheOthersDoNotNotice(t *testing.T) {
	t.Parallel()
	r := run(t, &backend.Memory{}, "a loud max-rate=1\nb quiet")
	for _, path := range []string{"/sandboxes", "/vercel/v2/sandboxes"} {
		status, header := r.ask("GET", path, "loud")
		for tries := 0; status == 200 && tries < 1000; tries++ {
			status, header = r.ask("GET", path, "loud")
		}
		if status != 429 || header.Get("Retry-After") != "1" {
			t.Error(path, status, header)
		}
	}
	r.want(200, "quiet")
	if r.logged("status=429") > 0 {
		t.Error("a flood fills the log")
	}
}

func TestOpenRequestsAreLimited(t *testing.T) {
	t.Parallel()
	starting, proceed := make(chan bool), make(chan bool)
	r := run(t, &backend.Memory{Starting: func() { starting <- true; <-proceed }}, "a loud max-connections=2\nb quiet")
	var open sync.WaitGroup
	for range 2 {
		open.Go(func() { r.ask("POST", "/sandboxes", "loud") })
		<-starting
	}
	r.want(429, "loud")
	r.want(200, "quiet")
	close(proceed)
	open.Wait()
	r.want(200, "loud")
}

func TestTheOldestConnectionsThatWaitAreClosed(t *testing.T) {
	cs := newConns(func(string) int { return 1 })
	arrive := func() (ctx context.Context, closed func() bool) {
		ours, _ := net.Pipe()
		return cs.arrived(t.Context(), ours), func() bool { return errors.Is(ours.SetDeadline(time.Time{}), io.ErrClosedPipe) }
	}
	var closed []func() bool
	for _, c := range []struct {
		tenant string
		ends   bool
	}{{"", false}, {"a", false}, {"b", true}, {"a", true}, {"a", true}} {
		ctx, isClosed := arrive()
		if closed = append(closed, isClosed); c.tenant == "" {
			continue
		}
		if done := cs.carry(ctx, c.tenant); c.ends {
			done()
		}
	}
	for range maxStrangers {
		arrive()
	}
	var got []bool
	for _, isClosed := range closed {
		got = append(got, isClosed())
	}
	if fmt.Sprint(got) != "[true false false true false]" {
		t.Error(got)
	}
}
