//go:build linux

// Command jetable-guest is the program that jetable starts inside a sandbox.
// It is not meant to be run by hand.
package main

import "github.com/jetable/jetable/internal/guest"

func main() { guest.Main() }
