package local

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/jetable/jetable/internal/agent/npm"
	"github.com/jetable/jetable/internal/gateway/preset"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/settings/toolchain"
)

// offerPackage has the host download the npm package that script installs, if
// it installs one, for the sandbox that b is about to start. The network is
// many times faster into an emulated guest than a command's input is.
// The offer ends with ctx, and without it the script falls back on npm.
func (b *Builder) offerPackage(ctx context.Context, script string, base image.Image, shared []string, remarks io.Writer) {
	spec := npm.Installs(script)
	if spec == "" {
		return
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return
	}
	port := listener.Addr().(*net.TCPAddr).AddrPort().Port()
	b.Settings.HostPorts = append(b.Settings.HostPorts, port)
	b.Env = append(b.Env, fmt.Sprint(npm.PortVariable, "=", port))
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	packages := preset.Resolve(preset.Image{NPM: []string{base.Mirrors.Npm}, Shared: shared}, os.Getenv)
	source := npm.Source{Client: &http.Client{Transport: withTokens(packages.Tokens)}, Registries: packages.NPM, Arch: base.Arch}
	for _, name := range toolchain.NodeMirrors {
		source.NodeMirror = cmp.Or(source.NodeMirror, os.Getenv(name))
	}
	offer := func(what string, write func(io.Writer) error) {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprintln(remarks, "downloading", what)
		if err := write(conn); err != nil {
			fmt.Fprintf(remarks, "cannot download %s for the sandbox: %v\n", what, err)
		}
	}
	go func() {
		defer listener.Close()
		offer(spec, func(w io.Writer) error { return source.Archive(ctx, spec, w) })
		offer("Node", func(w io.Writer) error { return source.NodeArchive(ctx, w) })
	}()
}

// withTokens adds a private registry's token to the requests beneath its address, and so to no redirect out of it.
type withTokens []preset.Token

func (tokens withTokens) RoundTrip(r *http.Request) (*http.Response, error) {
	place := net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "443")) + r.URL.EscapedPath() + "/"
	r = r.Clone(r.Context())
	for _, t := range tokens {
		if r.URL.Scheme == "https" && strings.HasPrefix(place, t.Place+"/") {
			r.Header.Set("Authorization", t.Scheme+" "+t.Value)
		}
	}
	return http.DefaultTransport.RoundTrip(r)
}
