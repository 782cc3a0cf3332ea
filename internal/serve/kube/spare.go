package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/jetable/jetable/internal/serve/service"
)

// A spare pod has been scheduled and started, and has no machine yet. It is replaced
// after spareLife, and ends by itself soon after, so none outlasts the servers for long.
const spareLife = 15 * time.Minute

func (b *Backend) newSpare() *corev1.Pod {
	own := b.config.Settings
	p := b.config.newPod(service.Sandbox{CPUs: own.CPUs, Memory: int64(own.Memory), Disk: int64(own.Disk)}, b.config.Image, b.identity.Public)
	return withRole(p, roleSpare, spareLife+b.config.StartTimeout)
}

func isSpare(p corev1.Pod, shape string) bool {
	return p.Labels[roleLabel] == roleSpare && p.Labels[shapeLabel] == shape && !ended(&p)
}

func isFresh(p corev1.Pod) bool { return time.Since(p.CreationTimestamp.Time) < spareLife }

// takeSpare returns a pod that no other server has taken, and that is on none of the shunned nodes, or nil.
func (b *Backend) takeSpare(ctx context.Context, shape, id string, shunned []string) *corev1.Pod {
	var pods corev1.PodList
	if b.config.Spares == 0 || b.pods.list(ctx, roleLabel+"="+roleSpare, &pods) != nil {
		return nil
	}
	for _, p := range pods.Items {
		if isSpare(p, shape) && isFresh(p) && isReady(&p) && !slices.Contains(shunned, p.Spec.NodeName) {
			if taken, err := b.take(ctx, p, id); err == nil {
				return taken
			}
		}
	}
	return nil
}

// Spares returns how many pods wait for a sandbox, for all servers together.
func (b *Backend) Spares() int { return int(b.spares.Load()) }

// topUp keeps the oldest spares. Servers that make too many at once then agree on which to remove.
func (b *Backend) topUp(ctx context.Context, pods []corev1.Pod) (err error) {
	fresh := b.newSpare()
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	wanted, up := b.config.Spares, int64(0)
	for _, p := range pods {
		if !isSpare(p, fresh.Labels[shapeLabel]) {
			continue
		}
		if wanted > 0 && isFresh(p) {
			if wanted--; isReady(&p) {
				up++
			}
		} else {
			err = errors.Join(err, b.removeUnchanged(ctx, p))
		}
	}
	b.spares.Store(up)
	for range wanted {
		if _, failed := b.pods.create(ctx, fresh); isOverQuota(failed) {
			break
		} else if failed != nil {
			return errors.Join(err, failed)
		}
	}
	return err
}

// removeUnchanged leaves a pod that a server has taken since it was read.
func (b *Backend) removeUnchanged(ctx context.Context, p corev1.Pod) error {
	if err := b.pods.remove(ctx, p.Name, p.ResourceVersion); !apierrors.IsConflict(err) {
		return err
	}
	return nil
}

// take is a conflict if the pod has changed since it was read. A patch keeps the fields that this client does not know.
func (b *Backend) take(ctx context.Context, p corev1.Pod, id string) (*corev1.Pod, error) {
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		ResourceVersion: p.ResourceVersion,
		Labels:          map[string]string{roleLabel: roleSandbox, idLabel: id},
		Annotations:     map[string]string{takenAnnotation: time.Now().Format(time.RFC3339)},
	}})
	if err != nil {
		return nil, err
	}
	var taken corev1.Pod
	return &taken, b.pods.request("PATCH").Name(p.Name).SetHeader("Content-Type", string(types.MergePatchType)).Body(patch).Do(ctx).Into(&taken)
}
