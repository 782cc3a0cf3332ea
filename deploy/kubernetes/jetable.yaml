# jetable serve, with each sandbox in a pod. docs/kubernetes.md says how to install it.
apiVersion: v1
kind: Namespace
metadata:
  name: jetable
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
# The servers can read every Secret of this namespace, so keep nothing else in it.
apiVersion: v1
kind: Namespace
metadata:
  name: jetable-sandboxes
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: jetable, namespace: jetable}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: jetable, namespace: jetable-sandboxes}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, patch, delete]}
  # A pod's log has its public key.
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # Each sandbox and each snapshot is recorded in a Secret.
  - {apiGroups: [""], resources: [secrets], verbs: [create, get, list, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: jetable, namespace: jetable-sandboxes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: jetable}
subjects: [{kind: ServiceAccount, name: jetable, namespace: jetable}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: sandboxes, namespace: jetable-sandboxes}
spec:
  hard: {pods: "100"}
---
# The gateway in each pod decides what its guest reaches. This is for a guest that has broken out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: sandboxes, namespace: jetable-sandboxes}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: jetable}}
          podSelector: {matchLabels: {app.kubernetes.io/name: jetable}}
      ports: [{port: 7420}]
  egress:
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except:
              - 10.0.0.0/8
              - 100.64.0.0/10
              - 168.63.129.16/32 # Azure's host agent, which hands out nodes' credentials
              - 169.254.0.0/16
              - 172.16.0.0/12
              - 192.0.0.0/24
              - 192.168.0.0/16
              - 198.18.0.0/15
              - 240.0.0.0/4
        - ipBlock: {cidr: "2000::/3", except: ["2001::/32", "2002::/16"]} # tunnels to IPv4 addresses
---
apiVersion: v1
kind: ConfigMap
metadata: {name: jetable, namespace: jetable}
data:
  # What every sandbox's pod also has: a nodeSelector, tolerations, imagePullSecrets, supplementalGroups...
  pod.yaml: |
    spec: {}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: jetable, namespace: jetable}
spec:
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/name: jetable}}
  template:
    metadata: {labels: {app.kubernetes.io/name: jetable}}
    spec:
      serviceAccountName: jetable
      enableServiceLinks: false
      # So that a lost node takes only one of them.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: jetable}}
          matchLabelKeys: [pod-template-hash]
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: localhost/jetable:dev
          args:
            - serve
            - --kubernetes
            - --namespace=jetable-sandboxes
            - --pod-image=localhost/jetable:dev
            - --pod-template=/etc/jetable/pod.yaml
            # The container image has machines of these sizes booted already, for nodes without KVM.
            - --cpus=1
            - --memory=512M
            - --disk=10G
            # Have TLS end before the Service, or give --tls-cert and --tls-key in place of --plain-http.
            - --listen=:7457
            - --plain-http
          env:
            - name: JETABLE_API_KEY
              valueFrom: {secretKeyRef: {name: jetable, key: api-key}}
            # It locks what the sandboxes' namespace stores of their secrets, and so is kept in this one.
            - name: JETABLE_STORAGE_KEY
              valueFrom: {secretKeyRef: {name: jetable, key: storage-key, optional: true}}
          ports: [{name: http, containerPort: 7457}]
          readinessProbe: {tcpSocket: {port: http}, periodSeconds: 2}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: config, mountPath: /etc/jetable, readOnly: true}]
      volumes: [{name: config, configMap: {name: jetable}}]
---
apiVersion: v1
kind: Service
metadata: {name: jetable, namespace: jetable}
spec:
  selector: {app.kubernetes.io/name: jetable}
  ports: [{name: http, port: 7457, targetPort: http}]
