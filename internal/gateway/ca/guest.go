package ca

import (
	"slices"

	"github.com/jetable/jetable/internal/wire"
)

const (
	guestBundle     = "/etc/ssl/certs/ca-certificates.crt"
	guestTruststore = "/etc/ssl/certs/java/cacerts"
)

// GuestFiles make a guest trust this authority, and what the host trusts.
// If the host has no roots, the image's own are left in place.
func (c *CA) GuestFiles() []wire.File {
	// update-ca-certificates, which installing a package can run, makes the bundle anew from this folder.
	own := wire.File{Path: "/usr/local/share/ca-certificates/jetable.crt", Data: c.PEM()}
	roots := HostRoots()
	if len(roots) == 0 {
		return []wire.File{own}
	}
	bundle := slices.Concat(roots, c.PEM())
	return []wire.File{
		{Path: guestBundle, Data: bundle},
		{Path: guestTruststore, Data: JavaTruststore(bundle)},
		own,
		{Path: "/usr/local/share/ca-certificates/jetable-host.crt", Data: bundle},
	}
}

// GuestLinks put the bundle where Red Hat's systems, SUSE's and Alpine look for theirs.
func GuestLinks() []wire.File {
	return []wire.File{
		{Path: "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", Link: guestBundle},
		{Path: "/etc/ssl/ca-bundle.pem", Link: guestBundle},
		{Path: "/etc/ssl/cert.pem", Link: guestBundle},
	}
}

// GuestEnv points programs that bring their own roots at GuestFiles.
func GuestEnv() []string {
	env := []string{"JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore=" + guestTruststore}
	for _, name := range []string{
		"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO",
		"DENO_CERT", "AWS_CA_BUNDLE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "CURL_CA_BUNDLE", "HEX_CACERTS_PATH", "CONDA_SSL_VERIFY", "MAMBA_SSL_VERIFY",
	} {
		env = append(env, name+"="+guestBundle)
	}
	return env
}
