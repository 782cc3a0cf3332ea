package kube

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jetable/jetable/internal/serve/service"
)

var small = service.Sandbox{CPUs: 2, Memory: 512 << 20, Disk: 1 << 30}

func template(t *testing.T, text string) (corev1.PodTemplateSpec, error) {
	path := filepath.Join(t.TempDir(), "pod.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadTemplate(path)
}

func TestATemplateCannotMakeAPodPrivileged(t *testing.T) {
	given, err := template(t, "\ufeff"+strings.ReplaceAll(`metadata: {labels: {team: a, jetable/role: server}}
spec:
  nodeSelector: {kvm: "yes"}
  automountServiceAccountToken: true
  restartPolicy: Always
  securityContext: {runAsUser: 0, supplementalGroups: [36], seccompProfile: {type: Unconfined}}
  containers:
    - name: sandbox
      command: [sh]
      securityContext: {privileged: true}
      resources: {requests: {cpu: 100m}}
`, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	p := withRole(Config{Template: given}.newPod(small, "image", "key"), roleSandbox, time.Minute)
	spec, c := p.Spec, p.Spec.Containers[0]
	for what, holds := range map[string]bool{
		"no token":      !*spec.AutomountServiceAccountToken,
		"never again":   spec.RestartPolicy == corev1.RestartPolicyNever,
		"not root":      *spec.SecurityContext.RunAsUser == 1000 && *spec.SecurityContext.RunAsNonRoot,
		"seccomp":       spec.SecurityContext.SeccompProfile.Type == corev1.SeccompProfileTypeRuntimeDefault,
		"no privilege":  c.SecurityContext.Privileged == nil && !*c.SecurityContext.AllowPrivilegeEscalation && *c.SecurityContext.ReadOnlyRootFilesystem,
		"no capability": slices.Equal(c.SecurityContext.Capabilities.Drop, []corev1.Capability{"ALL"}),
		"its command":   c.Command == nil && strings.Join(c.Args, " ") == "serve pod --servers key --wait 1m0s",
		"its role":      p.Labels[roleLabel] == roleSandbox && p.Labels["team"] == "a",
		"the rest":      spec.NodeSelector["kvm"] == "yes" && slices.Equal(spec.SecurityContext.SupplementalGroups, []int64{36}),
		"resources":     c.Resources.Requests.Cpu().String() == "100m" && c.Resources.Limits.Memory().String() == "896Mi",
		"a copy":        *given.Spec.SecurityContext.RunAsUser == 0 && len(given.Spec.Volumes) == 0,
	} {
		if !holds {
			t.Errorf("%s: %v", what, p)
		}
	}
}

func TestBadTemplatesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"spec: {nodeSelecter: {}}":                                               "nodeSelecter",
		"spec: {hostNetwork: true}":                                              "hostNetwork",
		"spec: {containers: [{name: log}]}":                                      "one container",
		"spec: {initContainers: [{name: a}]}":                                    "one container",
		"spec: {volumes: [{hostPath: {}}]}":                                      "hostPath",
		"spec: {volumes: [{projected: {sources: [{serviceAccountToken: {}}]}}]}": "no token",
		"[": "pod.yaml",
	} {
		if _, err := template(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestThePodAsksForTheKVMResource(t *testing.T) {
	plain, kvm := Config{}.newPod(small, "image", "key"), Config{KVMResource: "devices.example/kvm"}.newPod(small, "image", "key")
	c := kvm.Spec.Containers[0]
	if asked := c.Resources.Limits["devices.example/kvm"]; asked.Value() != 1 || !slices.Contains(c.Args, "--kvm") || len(plain.Spec.Containers[0].Resources.Limits) != 2 {
		t.Error(c, plain)
	}
	if again := (Config{}).newPod(small, "image", "key"); plain.Labels[shapeLabel] == kvm.Labels[shapeLabel] || plain.Labels[shapeLabel] != again.Labels[shapeLabel] {
		t.Error(plain.Labels, kvm.Labels, again.Labels)
	}
}

func TestOrphans(t *testing.T) {
	now := time.Now()
	newPod := func(name, role string, age time.Duration, phase corev1.PodPhase) corev1.Pod {
		meta := metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(now.Add(-age)), Labels: map[string]string{roleLabel: role}}
		return corev1.Pod{ObjectMeta: meta, Status: corev1.PodStatus{Phase: phase}}
	}
	taken := newPod("just taken", roleSandbox, 10*time.Minute, corev1.PodRunning)
	taken.Annotations = map[string]string{takenAnnotation: now.Format(time.RFC3339)}
	pods := []corev1.Pod{
		taken,
		newPod("recorded", roleSandbox, time.Hour, corev1.PodRunning),
		newPod("starting", roleSandbox, time.Second, corev1.PodPending),
		newPod("spare", roleSpare, 10*time.Minute, corev1.PodRunning),
		newPod("abandoned", roleSandbox, 10*time.Minute, corev1.PodRunning),
		newPod("failed", roleSandbox, time.Second, corev1.PodFailed),
		newPod("never placed", roleSpare, time.Hour, corev1.PodPending),
	}
	var got []string
	for _, p := range orphans(pods, []record{{Pod: &place{Name: "recorded"}}, {Archive: "paused"}}, now.Add(-5*time.Minute)) {
		got = append(got, p.Name)
	}
	if !slices.Equal(got, []string{"abandoned", "failed", "never placed"}) {
		t.Error(got)
	}
}

func TestAPodThatDoesNotAnswerAfterItsDeadline(t *testing.T) {
	refused, silent := service.NoSandbox("id"), os.ErrDeadlineExceeded
	for what, c := range map[string]struct {
		expiry service.Expiry
		late   time.Duration
		answer error
		over   bool
	}{
		"it has ended":                  {service.Kill, time.Second, refused, true},
		"it is slow":                    {service.Kill, time.Second, silent, false},
		"it hangs":                      {service.Kill, 2 * time.Hour, silent, true},
		"it was given more time":        {service.Kill, 2 * time.Hour, nil, false},
		"paused, and a plugin refuses":  {service.Pause, 2 * time.Hour, refused, false},
		"shut down, and a plugin drops": {service.Shutdown, 2 * time.Hour, silent, false},
	} {
		r := record{Sandbox: service.Sandbox{Expiry: c.expiry, Deadline: time.Now().Add(-c.late)}}
		if r.isOver(c.answer, time.Hour) != c.over {
			t.Errorf("%s: over is not %t", what, c.over)
		}
	}
}

func TestAStoredRecordOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/record-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	read := func(text string) (record, error) {
		return recordIn(&corev1.Secret{Data: map[string][]byte{recordKey: []byte(text)}}, service.Vault{})
	}
	r, err := read(string(stored))
	if err != nil || r.Sandbox.Token != "TOKEN" || r.Sandbox.Expiry != service.Pause || r.Pod.Address != "10.244.0.7:7420" {
		t.Fatal(r, err)
	}
	secret, err := r.secret(service.Vault{})
	if err != nil || secret.Name != "sandbox-"+r.Sandbox.ID || secret.OwnerReferences[0].UID != r.Pod.UID {
		t.Fatal(secret, err)
	}
	r.meta, r.Pod, r.Archive = secret.ObjectMeta, nil, "file"
	if secret, err := r.secret(service.Vault{}); err != nil || secret.OwnerReferences != nil {
		t.Errorf("a sandbox on the volume would go with its last pod: %v, %v", secret, err)
	}
	for text, want := range map[string]string{`{"version": 99, "pod": 1}`: "newer", `{"version": 1}`: "damaged", "": "damaged"} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAFailedWriteLeavesNothingOnTheVolume(t *testing.T) {
	root := t.TempDir()
	if _, err := openVolume(root+"/mistyped", "sandboxes"); err == nil {
		t.Error("a folder that is not there became a volume")
	}
	v, err := openVolume(root, "sandboxes")
	if err != nil {
		t.Fatal(err)
	}
	_, err = v.write(func(w io.Writer) error {
		_, err := io.WriteString(&limited{w, 4}, "too long")
		return err
	})
	left := v.olderThan(time.Now().Add(time.Hour))
	if err == nil || errors.Is(err, os.ErrNotExist) || left != nil {
		t.Error(err, left)
	}
}

func TestAStoredBookOpensAndALostServersPageLapses(t *testing.T) {
	stored, err := os.ReadFile("testdata/book-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	read := func(text string, second int) (book, error) {
		return bookIn(&corev1.Secret{Data: map[string][]byte{bookKey: []byte(text)}}, time.Date(2027, 1, 1, 12, 0, second, 0, time.UTC))
	}
	if b, err := read(string(stored), -1); err != nil || b.Entered != 7 || len(b.reservations()) != 2 {
		t.Error(b, err)
	}
	left := []service.Reservation{{Owner: "bob", Stored: "iddddddddddddddddddd", StillRunning: "ieeeeeeeeeeeeeeeeeee"}}
	if b, err := read(string(stored), 1); err != nil || !slices.Equal(b.reservations(), left) {
		t.Error(b, err)
	}
	for text, want := range map[string]string{`{"version": 2, "servers": 1}`: "newer", `{"version": 1}`: "damaged", "": "damaged"} {
		if _, err := read(text, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
