package serve

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/template"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/backend"
)

type pipeEnd struct{ net.Conn }

func (pipeEnd) CloseWrite() error { return nil }

// serveOne returns a server's handler, which has one sandbox with private ports, and the key "key".
func serveOne(t *testing.T, open func(context.Context, wire.Request) (wire.Conn, error)) (http.Handler, service.Sandbox) {
	limits := service.DefaultLimits()
	limits.Upload = 4096
	sandboxes := &service.Service{Backend: &backend.Memory{Connect: open}, Keys: map[string]string{"key": Operator}, Limits: limits, Log: slog.New(slog.DiscardHandler)}
	tenant, _ := sandboxes.Tenant("key")
	s, err := tenant.Create(t.Context(), service.Sandbox{TrafficToken: "wanted"})
	if err != nil {
		t.Fatal(err)
	}
	return (&Server{}).routes(sandboxes, template.Open(sandboxes)), s
}

func TestAPortGetsNoTokenAndCannotUpsetTheServer(t *testing.T) {
	arrived := make(chan http.Header, 1)
	handler, s := serveOne(t, func(ctx context.Context, _ wire.Request) (wire.Conn, error) {
		if _, bounded := ctx.Deadline(); !bounded {
			t.Error("a guest that never answers would be waited for for ever")
		}
		ours, theirs := net.Pipe()
		go func() {
			defer theirs.Close()
			if r, err := http.ReadRequest(bufio.NewReader(theirs)); err == nil {
				arrived <- r.Header
				_, _ = io.WriteString(theirs, "HTTP/1.1 099 Low\r\nContent-Length: 0\r\n\r\n")
			}
		}()
		return pipeEnd{ours}, nil
	})
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), "GET", "http://3000-"+s.ID+".localhost/", nil)
	secrets := map[string]string{
		"E2b-Traffic-Access-Token": s.TrafficToken, "Authorization": "Bearer " + s.TrafficToken, "X-Access-Token": s.Token, "X-Api-Key": "key",
	}
	for name, value := range secrets {
		r.Header.Set(name, value)
	}
	if handler.ServeHTTP(w, r); w.Code != http.StatusBadGateway || len(arrived) == 0 {
		t.Fatal(w.Code, w.Body)
	}
	for name := range <-arrived {
		if secrets[name] != "" {
			t.Error("the guest got", name)
		}
	}
}

func TestAFolderOfNegativeSizeDoesNotRaiseTheUploadLimit(t *testing.T) {
	handler, s := serveOne(t, func(_ context.Context, r wire.Request) (wire.Conn, error) {
		if r.FileOp.Verb == wire.FileMakeDir {
			return nil, &wire.Refusal{Reply: wire.Reply{Error: "it exists", Cause: wire.Exists}}
		}
		return nil, errors.New("a file over the limit was passed on")
	})
	var body bytes.Buffer
	packer := gzip.NewWriter(&body)
	archive := tar.NewWriter(packer)
	if err := errors.Join(
		archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "folder", Size: -1 << 40, Format: tar.FormatGNU}),
		archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: "file", Size: 1 << 30}), packer.Close(),
	); err != nil {
		t.Fatal(err)
	}
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), "POST", "/vercel/v2/sandboxes/sessions/"+s.ID+"/fs/write", &body)
	r.Header.Set("Authorization", "Bearer key")
	if handler.ServeHTTP(w, r); w.Code != http.StatusRequestEntityTooLarge || !strings.Contains(w.Body.String(), "the files are over") {
		t.Error(w.Code, w.Body)
	}
}
