package kube

import (
	"context"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/serve/kube/pod"
	"github.com/jetable/jetable/internal/serve/service"
)

// recorder returns the pod that has a sandbox's receipt. That moves with the sandbox, and ends with it.
func (b *Backend) recorder(ctx context.Context, owner, id string) (pod.Client, error) {
	switch r, err := b.load(ctx, roleSandbox, id); {
	case err != nil:
		return pod.Client{}, err
	case r.Sandbox.Owner != owner:
		return pod.Client{}, service.NoSandbox(id)
	case r.Pod == nil:
		return pod.Client{}, service.IsPaused(id)
	default:
		return b.client(r), nil
	}
}

// Receipt implements service.Backend.
func (b *Backend) Receipt(ctx context.Context, owner, id string) (*receipt.Report, error) {
	client, err := b.recorder(ctx, owner, id)
	if err != nil {
		return nil, err
	}
	report, err := client.Receipt(ctx)
	return report, lostIfGone(id, err)
}

// Logs implements service.Backend.
func (b *Backend) Logs(ctx context.Context, owner, id string, q service.LogQuery) ([]service.Log, error) {
	client, err := b.recorder(ctx, owner, id)
	if err != nil {
		return nil, err
	}
	logs, err := client.Logs(ctx, q)
	return logs, lostIfGone(id, err)
}
