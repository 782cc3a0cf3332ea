package kube

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/serve/kube/pod"
	"github.com/jetable/jetable/internal/serve/service"
)

// roleLabel is on all that jetable makes, with one of the roles.
const (
	roleLabel    = "jetable/role"
	roleSandbox  = "sandbox"
	roleSpare    = "spare"
	roleSnapshot = "snapshot"
	// idLabel has a pod's sandbox, and shapeLabel tells spare pods that could stand in for each other.
	idLabel    = "jetable/sandbox"
	shapeLabel = "jetable/shape"
	// takenAnnotation is when a spare pod was given a sandbox.
	takenAnnotation = "jetable/taken"
)

const (
	container = "sandbox"
	// overhead is the memory of the pod's process, the supervisor and QEMU.
	overhead = 384 << 20
)

// ReadTemplate reads the file that says what every sandbox's pod also has: a
// metadata and a spec, as in a Deployment's template.
func ReadTemplate(path string) (t corev1.PodTemplateSpec, err error) {
	data, err := textfile.Read(path, 1<<20)
	if err != nil {
		return t, err
	}
	text, err := textfile.Decode(data)
	if err == nil {
		err = yaml.UnmarshalStrict([]byte(text), &t)
	}
	if err == nil {
		err = checkTemplate(t.Spec)
	}
	if err != nil {
		return t, fmt.Errorf("%s is no pod template: %w", path, err)
	}
	return t, nil
}

func checkTemplate(spec corev1.PodSpec) error {
	switch {
	case len(spec.InitContainers) > 0 || len(spec.Containers) > 1 || len(spec.Containers) == 1 && spec.Containers[0].Name != container:
		return errors.New("it may have one container, named " + container + "; another would keep the pod from ending")
	case spec.HostNetwork || spec.HostPID || spec.HostIPC:
		return errors.New("a sandbox's pod shares no namespace with its node; remove hostNetwork, hostPID and hostIPC")
	case slices.ContainsFunc(spec.Volumes, grantsMore):
		return errors.New("a sandbox's pod has no folder of its node and no token; remove each hostPath and serviceAccountToken")
	}
	return nil
}

func grantsMore(v corev1.Volume) bool {
	isToken := func(source corev1.VolumeProjection) bool { return source.ServiceAccountToken != nil }
	return v.HostPath != nil || v.Projected != nil && slices.ContainsFunc(v.Projected.Sources, isToken)
}

// newPod returns a pod that has room for s, and no role yet. What keeps it unprivileged is not the template's to change.
func (c Config) newPod(s service.Sandbox, image, serversKey string) *corev1.Pod {
	t := c.Template.DeepCopy()
	spec := &t.Spec
	spec.RestartPolicy, spec.TerminationGracePeriodSeconds = corev1.RestartPolicyNever, new(int64(1))
	spec.AutomountServiceAccountToken, spec.EnableServiceLinks = new(false), new(false)
	spec.SecurityContext = cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{})
	spec.SecurityContext.RunAsNonRoot, spec.SecurityContext.RunAsUser, spec.SecurityContext.RunAsGroup = new(true), new(int64(pod.User)), new(int64(pod.User))
	spec.SecurityContext.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	home := &corev1.EmptyDirVolumeSource{SizeLimit: quantity.NewQuantity(room(s), quantity.BinarySI)}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "jetable-home", VolumeSource: corev1.VolumeSource{EmptyDir: home}})
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == taint }) { // which would be for five minutes
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(30))})
		}
	}

	if len(spec.Containers) == 0 {
		spec.Containers = []corev1.Container{{Name: container}}
	}
	main := &spec.Containers[0]
	main.Image, main.Command = image, nil
	main.Args = []string{"serve", "pod", "--servers", serversKey}
	main.Ports = []corev1.ContainerPort{{Name: "jetable", ContainerPort: pod.Port}}
	main.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: "jetable-home", MountPath: pod.Home})
	main.SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
		Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	memory := *quantity.NewQuantity(s.Memory+overhead, quantity.BinarySI)
	resources := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceMemory: memory, corev1.ResourceCPU: *quantity.NewMilliQuantity(250*int64(s.CPUs), quantity.DecimalSI)},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: memory, corev1.ResourceCPU: *quantity.NewQuantity(int64(s.CPUs)+1, quantity.DecimalSI)},
	}
	if c.KVMResource != "" {
		resources.Limits[corev1.ResourceName(c.KVMResource)] = quantity.MustParse("1")
		main.Args = append(main.Args, "--kvm")
	}
	maps.Copy(resources.Requests, main.Resources.Requests)
	maps.Copy(resources.Limits, main.Resources.Limits)
	main.Resources = resources

	whole, _ := json.Marshal(t)
	labels := map[string]string{}
	maps.Copy(labels, t.Labels)
	labels[shapeLabel] = fmt.Sprintf("%.10x", sha256.Sum256(whole))
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "sandbox-", Labels: labels, Annotations: t.Annotations}, Spec: *spec}
}

// room is the most that a sandbox takes of its node's disk. A snapshot is made there before it is sent.
func room(s service.Sandbox) int64 { return s.Disk + 3*s.Memory + 1<<30 }

// ended reports whether a pod will never answer again.
func ended(p *corev1.Pod) bool {
	return p.DeletionTimestamp != nil || p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

// unplaced returns the scheduler's reason for leaving a pod without a node, if it has one.
func unplaced(p *corev1.Pod) string {
	for _, c := range p.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return c.Message
		}
	}
	return ""
}

// failure returns why a pod will not come to run, or nil if it may.
func failure(p *corev1.Pod) error {
	for _, c := range p.Status.ContainerStatuses {
		if t := c.State.Terminated; t != nil {
			return fmt.Errorf("pod %s has ended (%s): %q", p.Name, t.Reason, strings.TrimSpace(t.Message))
		}
		if w := c.State.Waiting; w != nil && w.Reason != "" && w.Reason != "ContainerCreating" && w.Reason != "PodInitializing" {
			return fmt.Errorf("pod %s cannot start (%s): %s", p.Name, w.Reason, w.Message)
		}
	}
	if ended(p) {
		return fmt.Errorf("pod %s has ended: %s", p.Name, cmp.Or(p.Status.Message, "it was deleted"))
	}
	return nil
}
