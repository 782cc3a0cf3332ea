package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/jetable/jetable/internal/serve/kube/pod"
	"github.com/jetable/jetable/internal/serve/service"
)

const (
	// placeWithin is how long the scheduler may say that a pod fits nowhere. A new node would take longer than clients wait.
	placeWithin = 10 * time.Second
	// Kubernetes goes on placing pods on a lost node for most of a minute. So one that does not answer for its pod
	// within answerWithin is shunned for shunFor, and another pod is tried. The last of the tries waits, since a node may only be busy.
	answerWithin = 10 * time.Second
	shunFor      = 2 * time.Minute
	tries        = 3
)

// silentNode is the error for a node that has not answered.
type silentNode string

func (n silentNode) Error() string { return "the node " + string(n) + " does not answer" }

// shunned has when each node was last silent.
type shunned struct{ nodes sync.Map }

func (s *shunned) list() (names []string) {
	for name, since := range s.nodes.Range {
		if time.Since(since.(time.Time)) < shunFor {
			names = append(names, name.(string))
		} else {
			s.nodes.CompareAndDelete(name, since)
		}
	}
	return names
}

// place returns a pod that listens, and has room for s.
func (b *Backend) place(ctx context.Context, s service.Sandbox, image string) (*place, error) {
	for try := 1; ; try++ {
		p, err := b.podFor(ctx, s, image)
		if err != nil {
			return nil, asRefusal(err)
		}
		patience := answerWithin
		if try == tries {
			patience = b.config.StartTimeout
		}
		at, err := b.await(ctx, p, patience)
		if err == nil {
			return at, nil
		}
		b.abandon(ctx, p.Name)
		node, silent := errors.AsType[silentNode](err)
		if !silent || try == tries || ctx.Err() != nil {
			return nil, err
		}
		b.shunned.nodes.Store(string(node), time.Now())
		b.config.Log.Warn("trying another pod", "sandbox", s.ID, "pod", p.Name, "error", err)
	}
}

// abandon deletes a pod that has no record. If that fails, a sweep does.
func (b *Backend) abandon(ctx context.Context, name string) {
	ctx, cancel := b.toTheEnd(ctx)
	defer cancel()
	_ = b.pods.remove(ctx, name, "")
}

func (b *Backend) podFor(ctx context.Context, s service.Sandbox, image string) (*corev1.Pod, error) {
	p, shunned := b.config.newPod(s, image, b.identity.Public), b.shunned.list()
	if spare := b.takeSpare(ctx, p.Labels[shapeLabel], s.ID, shunned); spare != nil {
		return spare, nil
	}
	p.Labels[idLabel] = s.ID
	avoid(&p.Spec, shunned)
	// A request that is cut short may make the pod all the same, and then its name would not be known.
	ctx, cancel := b.toTheEnd(ctx)
	defer cancel()
	return b.pods.create(ctx, withRole(p, roleSandbox, b.config.StartTimeout))
}

// avoid has the scheduler choose one of these nodes only if no other has room.
func avoid(spec *corev1.PodSpec, nodes []string) {
	if len(nodes) == 0 {
		return
	}
	term := corev1.PreferredSchedulingTerm{Weight: 100}
	for _, node := range nodes {
		others := corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpNotIn, Values: []string{node}}
		term.Preference.MatchFields = append(term.Preference.MatchFields, others)
	}
	spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
	spec.Affinity.NodeAffinity = cmp.Or(spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	preferred := &spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	*preferred = append(*preferred, term)
}

// await returns where a pod is, once it listens. Its node has patience for each answer.
func (b *Backend) await(ctx context.Context, p *corev1.Pod, patience time.Duration) (*place, error) {
	p, err := b.awaitRunning(ctx, p, patience)
	for err == nil {
		var log string
		if log, err = b.logOf(ctx, p, patience); err != nil {
			return nil, fmt.Errorf("cannot read pod %s's key from its log: %w", p.Name, err)
		}
		if key, ok := pod.KeyIn(log); ok {
			return &place{Name: p.Name, UID: p.UID, Address: net.JoinHostPort(p.Status.PodIP, strconv.Itoa(pod.Port)), Key: key}, nil
		}
		if err = sleep(ctx, 100*time.Millisecond); err == nil {
			p, err = b.pods.get(ctx, p.Name)
		}
		if err == nil {
			err = failure(p)
		}
	}
	return nil, err
}

// logOf asks the pod's node, through the API.
func (b *Backend) logOf(ctx context.Context, p *corev1.Pod, patience time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	log, err := b.pods.request("GET").Name(p.Name).SubResource("log").Param("container", container).Param("limitBytes", "4096").Do(ctx).Raw()
	if err != nil && (ctx.Err() != nil || apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err)) {
		err = fmt.Errorf("%w: %w", silentNode(p.Spec.NodeName), err)
	}
	return string(log), err
}

func isUp(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodRunning && p.Status.PodIP != "" }

// isReady is false of a pod that is up on a node which Kubernetes has marked.
func isReady(p *corev1.Pod) bool {
	return isUp(p) && !slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue
	})
}

func (b *Backend) awaitRunning(ctx context.Context, p *corev1.Pod, patience time.Duration) (*corev1.Pod, error) {
	if isUp(p) {
		return p, nil
	}
	events, err := b.pods.request("GET").Param("watch", "true").Param("fieldSelector", "metadata.name="+p.Name).Param("resourceVersion", p.ResourceVersion).Watch(ctx)
	if err != nil {
		return nil, err
	}
	defer events.Stop()
	for began, tick := time.Now(), time.Tick(time.Second); ; {
		select {
		case <-tick:
			if why := unplaced(p); why != "" && time.Since(began) > placeWithin {
				return nil, service.OverQuota.Errorf("the cluster has no room for a sandbox: %s", why)
			}
			if p.Spec.NodeName != "" && p.Status.StartTime == nil && time.Since(began) > patience { // which is set before an image is pulled
				return nil, fmt.Errorf("pod %s did not start: %w", p.Name, silentNode(p.Spec.NodeName))
			}
		case event := <-events.ResultChan():
			now, ok := event.Object.(*corev1.Pod)
			if !ok || event.Type == watch.Deleted {
				return nil, fmt.Errorf("pod %s did not start: %w", p.Name, cmp.Or(context.Cause(ctx), errors.New("it was deleted, or the cluster stopped answering")))
			}
			if p = now; failure(p) != nil || isUp(p) {
				return p, failure(p)
			}
		}
	}
}
