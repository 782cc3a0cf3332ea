// Package wire is the protocol between the host and jetable-guest, and the one
// package that both import.
//
// The host distrusts everything that it reads here: every message has a size
// limit, and the guest can only answer, never open a stream of its own.
package wire
