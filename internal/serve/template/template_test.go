package template

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/test/fixture/backend"
)

type shelved struct {
	*backend.Memory
	dir string
}

func (s shelved) Shelf() (service.Shelf, error) { return service.Shelf{Dir: s.dir, Shared: true}, nil }

func open(t *testing.T, b shelved) (*Builder, service.Tenant) {
	s := &service.Service{Backend: b, Limits: service.DefaultLimits(), Log: slog.New(slog.DiscardHandler)}
	builder := Open(s)
	t.Cleanup(builder.Close)
	return builder, s.As(service.Operator)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAStoredTemplateOpens(t *testing.T) {
	b := shelved{&backend.Memory{}, t.TempDir()}
	if err := os.CopyFS(b.dir, os.DirFS("testdata/format-1")); err != nil {
		t.Fatal(err)
	}
	builder, tenant := open(t, b)
	found := must(builder.Tagged(tenant, "web:v1"))
	_, lines, err := builder.Progress(tenant, found.TemplateID, found.ID, 0, 100)
	if err != nil || found.Start == "" || len(found.Steps) == 0 || len(found.Files) != 1 || !strings.HasPrefix(lines[0].Message, "FROM ") {
		t.Error(found, lines, err)
	}
}

func TestAnotherServersBuildIsEndedOnlyOnceItShowsNoLife(t *testing.T) {
	b := shelved{&backend.Memory{}, t.TempDir()}
	builder, tenant := open(t, b)
	s, build := builder.shelfOf(tenant.Name), newBuild(tenant.Name, "web", DefaultTag)
	build.Status = Building
	must(b.Create(t.Context(), service.Sandbox{Owner: tenant.Name, Build: build.ID}))
	must(0, b.Snapshot(t.Context(), service.Snapshot{ID: build.ID, Owner: tenant.Name, Use: service.AsTemplate}))
	must(0, b.Snapshot(t.Context(), service.Snapshot{ID: service.NewID(), Owner: tenant.Name}))
	must(0, s.write(build))
	must(0, os.WriteFile(s.path(build, ".log"), nil, 0o600))

	for _, c := range []struct {
		silent               time.Duration
		status               Status
		sandboxes, snapshots int
	}{{beat, Building, 1, 2}, {2 * abandonedAfter, Failed, 0, 1}} {
		must(0, os.Chtimes(s.path(build, ".log"), time.Time{}, time.Now().Add(-c.silent)))
		open(t, b)
		status, sandboxes, snapshots := must(s.read(build.TemplateID, build.ID)).Status, must(b.List(t.Context())), must(b.Snapshots(t.Context()))
		if _, err := builder.Find(t.Context(), tenant, "web"); status != c.status || len(sandboxes) != c.sandboxes || len(snapshots) != c.snapshots || service.KindOf(err) != service.NotFound {
			t.Error(c, status, sandboxes, snapshots, err)
		}
	}
}

func TestAnUploadNeedsItsSignatureAndRoom(t *testing.T) {
	builder, tenant := open(t, shelved{&backend.Memory{}, t.TempDir()})
	builder.service.Limits.Disk = 10 << 10
	build, hash := must(builder.Request(t.Context(), tenant, Build{Name: "web"}, nil)), strings.Repeat("a", 64)
	_, signature, _ := builder.Offer(tenant, build.TemplateID, hash)
	for _, c := range [][3]string{{"other", hash, signature}, {"../tenant-operator", hash, signature}, {tenant.Name, strings.Repeat("b", 64), signature}, {tenant.Name, hash, ""}} {
		if _, err := builder.Signer(c[0], build.TemplateID, c[1], c[2]); service.KindOf(err) != service.Unauthorized {
			t.Error(c, err)
		}
	}
	signer, content := must(builder.Signer(tenant.Name, build.TemplateID, hash, signature)), strings.Repeat("x", 6<<10)
	for _, c := range []struct {
		content string
		want    service.Kind
		present bool
	}{{"cut short", service.Invalid, false}, {content, 0, true}, {content, service.OverQuota, true}} {
		err := builder.Upload(t.Context(), signer, hash, 6<<10, strings.NewReader(c.content))
		if present, _, _ := builder.Offer(tenant, build.TemplateID, hash); service.KindOf(err) != c.want || present != c.present {
			t.Error(c.want, err, present)
		}
	}
	err := builder.Start(t.Context(), tenant, build.TemplateID, build.ID, Recipe{Steps: []Step{{Type: "COPY", Args: []string{"a", "b"}, Files: "../../lock"}}})
	if _, late := builder.Signer(tenant.Name, build.TemplateID, hash, signature); service.KindOf(err) != service.Invalid || late == nil {
		t.Error(err, late)
	}
}

func TestRequestsThatGaveUpOnALockLeaveNothingWaiting(t *testing.T) {
	builder, tenant := open(t, shelved{&backend.Memory{}, t.TempDir()})
	lock, before := must(disk.TryLock(filepath.Join(builder.shelfOf(tenant.Name).dir, "lock"))), runtime.NumGoroutine()
	for range 50 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		_, err := builder.Request(ctx, tenant, Build{Name: "web"}, nil)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
	}
	if left := runtime.NumGoroutine() - before; left > 25 {
		t.Error(left)
	}
	must(0, lock.Close())
	must(builder.Request(t.Context(), tenant, Build{Name: "web"}, nil))
}

func TestAnOpenUploadCountsAfterItIsRemoved(t *testing.T) {
	builder, tenant := open(t, shelved{&backend.Memory{}, t.TempDir()})
	content, client := io.Pipe()
	ended := make(chan error)
	go func() { ended <- builder.Upload(t.Context(), tenant, strings.Repeat("a", 64), 100, content) }()
	must(client.Write([]byte("x")))
	named := builder.Space(tenant.Name)
	must(0, os.RemoveAll(builder.shelfOf(tenant.Name).file("")))
	removed, others := builder.Space(tenant.Name), builder.Space("other")
	must(0, client.Close())
	if err := <-ended; err == nil || named != 100 || removed != 100 || others != 0 || builder.Space(tenant.Name) != 0 {
		t.Error(err, named, removed, others)
	}
}

func TestAnUploadLeavesTheDisksReserve(t *testing.T) {
	builder, tenant := open(t, shelved{&backend.Memory{}, t.TempDir()})
	builder.shelf.Reserve = 1 << 62
	if err := builder.Upload(t.Context(), tenant, strings.Repeat("a", 64), 1, strings.NewReader("x")); service.KindOf(err) != service.OverQuota {
		t.Error(err)
	}
}

func TestAnImagesVariablesAreBounded(t *testing.T) {
	many := slices.Repeat([]string{"A=b"}, 1001)
	if checkImageEnv(many[1:]) != nil || checkImageEnv(many) == nil || checkImageEnv([]string{"A=" + strings.Repeat("b", 64<<10)}) == nil {
		t.Error("the limits are not 1,000 variables and 64 KiB")
	}
}

func FuzzLog(f *testing.F) {
	f.Add([]byte("one\r\n\x1b]52;c;dHdv\a\xff" + strings.Repeat("é", maxLine)))
	f.Fuzz(func(t *testing.T, output []byte) {
		path := filepath.Join(t.TempDir(), "log")
		l := &log{file: must(os.Create(path))}
		defer l.file.Close()
		must(l.Write(output))
		l.say("info", "end")
		for line := range strings.Lines(string(must(os.ReadFile(path)))) {
			var e Entry
			if json.Unmarshal([]byte(line), &e) != nil || len(line) > 20*maxLine || strings.ContainsFunc(e.Message, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
				t.Fatalf("%q", line)
			}
		}
	})
}
