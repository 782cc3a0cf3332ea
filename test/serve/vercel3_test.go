//go:build linux && slow

package serve

import "testing"

func TestVercel3(t *testing.T) { useVercel(t, serveSmall(t), "vercel-3") }
