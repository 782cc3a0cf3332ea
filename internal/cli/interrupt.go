package cli

import (
	"context"
	"os/signal"
	"syscall"
)

// interruptible lets slow work clean up when jetable is told to end.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}
