package template

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/gateway/plug"
	"github.com/jetable/jetable/internal/host/event"
)

// A way leads to registries through a gateway of its own, which has the server's policy and no secret.
// So a name that a client or a registry gives reaches nothing that a sandbox could not.
type way struct {
	*http.Transport
	close   func()
	refused atomic.Pointer[event.Network]
}

func (b *Builder) openWay() (*way, error) {
	policy, err := b.shelf.Policy()
	if err != nil {
		return nil, err
	}
	authority, err := ca.LoadOrCreate(filepath.Join(b.shelf.Dir, "authority")) // which nothing else trusts
	if err != nil {
		return nil, err
	}
	w := &way{}
	g, err := gateway.New(gateway.Config{Policy: policy, CA: authority, Narrowing: &gateway.Narrowing{}, Events: w})
	if err != nil {
		return nil, err
	}
	guest, cable, err := plug.New()
	if err != nil {
		return nil, err
	}
	go func() { _ = g.Serve(cable) }()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.HostRoots())
	roots.AppendCertsFromPEM(authority.PEM())
	w.Transport = &http.Transport{
		DialContext: guest.Dial, TLSClientConfig: &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout: time.Minute, ResponseHeaderTimeout: 2 * time.Minute, MaxResponseHeaderBytes: 256 << 10,
	}
	w.close = func() {
		w.CloseIdleConnections()
		_ = g.Close()
		guest.Close()
	}
	return w, nil
}

// Record implements event.Sink. The first refusal is the telling one, since a client then tries plain HTTP.
func (w *way) Record(e event.Event) {
	if e.Network != nil && !e.Network.Allowed {
		w.refused.CompareAndSwap(nil, e.Network)
	}
}

func (w *way) explain(err error) string {
	if n := w.refused.Load(); n != nil {
		return fmt.Sprintf("this server's network policy refuses %s (%s); its operator can add --allow", n.Host, n.Reason)
	}
	return err.Error()
}
