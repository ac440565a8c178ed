# Written by `make manifests`. Don't edit.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    app.kubernetes.io/name: gpu-preflight
    pod-security.kubernetes.io/enforce: restricted
  name: gpu-preflight
---
# Source: gpu-preflight/templates/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gpu-preflight
  namespace: "gpu-preflight"
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
spec:
  # Neither a single replica nor a crashing one ever blocks a node's drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: gpu-preflight
      app.kubernetes.io/component: webhook
---
# Source: gpu-preflight/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gpu-preflight
  namespace: "gpu-preflight"
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
---
# Source: gpu-preflight/templates/self-managed.yaml
# The replicas fill it. The chart states no data, so applying it again changes none.
apiVersion: v1
kind: Secret
metadata:
  name: gpu-preflight-tls
  namespace: "gpu-preflight"
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
type: Opaque
---
# Source: gpu-preflight/templates/config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: gpu-preflight
  namespace: "gpu-preflight"
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
data:
  config.yaml: |
    {}
---
# Source: gpu-preflight/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpu-preflight-reader
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups:
    - ""
    resources:
    - nodes
    - namespaces
    verbs:
    - list
    - watch
  - apiGroups:
    - node.k8s.io
    resources:
    - runtimeclasses
    verbs:
    - list
    - watch
  - apiGroups:
    - resource.k8s.io
    resources:
    - deviceclasses
    - resourceslices
    - resourceclaims
    - resourceclaimtemplates
    verbs:
    - list
    - watch
  - apiGroups:
    - ""
    resourceNames:
    - cluster-autoscaler-status
    resources:
    - configmaps
    verbs:
    - list
    - watch
  - apiGroups:
    - coordination.k8s.io
    resourceNames:
    - cluster-autoscaler
    resources:
    - leases
    verbs:
    - list
    - watch
  - apiGroups:
    - karpenter.sh
    resources:
    - nodepools
    - nodeoverlays
    verbs:
    - list
    - watch
  - apiGroups:
    - cloud.google.com
    resources:
    - computeclasses
    verbs:
    - list
    - watch
  - apiGroups:
    - cluster.x-k8s.io
    resources:
    - machinedeployments
    - machinesets
    - machinepools
    verbs:
    - list
    - watch
  - apiGroups:
    - machine.openshift.io
    resources:
    - machinesets
    verbs:
    - list
    - watch
  - apiGroups:
    - kueue.x-k8s.io
    resources:
    - localqueues
    - multikueueclusters
    verbs:
    - list
    - watch
---
# Source: gpu-preflight/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpu-preflight-events
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
# Source: gpu-preflight/templates/self-managed.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpu-preflight-certificates
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [gpu-preflight]
    verbs: [get, patch]
---
# Source: gpu-preflight/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpu-preflight-reader
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpu-preflight-reader
subjects:
  - kind: ServiceAccount
    name: gpu-preflight
    namespace: "gpu-preflight"
---
# Source: gpu-preflight/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpu-preflight-events
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpu-preflight-events
subjects:
  - kind: ServiceAccount
    name: gpu-preflight
    namespace: "gpu-preflight"
---
# Source: gpu-preflight/templates/self-managed.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpu-preflight-certificates
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpu-preflight-certificates
subjects:
  - kind: ServiceAccount
    name: gpu-preflight
    namespace: "gpu-preflight"
---
# Source: gpu-preflight/templates/config.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpu-preflight-config
  namespace: "gpu-preflight"
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [gpu-preflight]
    verbs: [get]
---
# Source: gpu-preflight/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpu-preflight-reader
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups:
    - ""
    resourceNames:
    - cluster-autoscaler-status
    resources:
    - configmaps
    verbs:
    - list
    - watch
---
# Source: gpu-preflight/templates/self-managed.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpu-preflight-certificates
  namespace: "gpu-preflight"
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [gpu-preflight-tls]
    verbs: [get, create, patch]
---
# Source: gpu-preflight/templates/config.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gpu-preflight-config
  namespace: "gpu-preflight"
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gpu-preflight-config
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
---
# Source: gpu-preflight/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gpu-preflight-reader
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gpu-preflight-reader
subjects:
  - kind: ServiceAccount
    name: gpu-preflight
    namespace: "gpu-preflight"
---
# Source: gpu-preflight/templates/self-managed.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gpu-preflight-certificates
  namespace: "gpu-preflight"
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gpu-preflight-certificates
subjects:
  - kind: ServiceAccount
    name: gpu-preflight
    namespace: "gpu-preflight"
---
# Source: gpu-preflight/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: gpu-preflight
  namespace: "gpu-preflight"
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/component: webhook
  ports:
    - name: https
      port: 443
      targetPort: https
---
# Source: gpu-preflight/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gpu-preflight
  namespace: "gpu-preflight"
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: gpu-preflight
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/component: webhook
        app.kubernetes.io/name: gpu-preflight
      annotations:
        checksum/config: 44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a
    spec:
      serviceAccountName: gpu-preflight
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      terminationGracePeriodSeconds: 30
      # Not by zone as well: nodes without a zone label would then not be spread over at all.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: gpu-preflight
              app.kubernetes.io/component: webhook
      containers:
        - name: webhook
          image: "gpu-preflight:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 384Mi
            requests:
              cpu: 100m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          args:
            - serve
            - --bind=:10250
            - --config=/etc/gpu-preflight/config/config.yaml
            - --drain-seconds=10
            - --tls-secret=gpu-preflight/gpu-preflight-tls
            - --cert-lifetime=90d
            - --ca-lifetime=1825d
          ports:
            - name: https
              containerPort: 10250
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 10
            timeoutSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/gpu-preflight/config, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap:
            name: gpu-preflight
        # In memory, because a self-managed key is written here.
        - name: tmp
          emptyDir:
            medium: Memory
            sizeLimit: 8Mi
---
# Source: gpu-preflight/templates/webhooks.yaml
kind: MutatingWebhookConfiguration
apiVersion: admissionregistration.k8s.io/v1
metadata:
  name: gpu-preflight
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # Or AKS rewrites the namespaceSelector, and fights every GitOps sync.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: mutate.gpu-preflight.local
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service:
        name: gpu-preflight
        namespace: "gpu-preflight"
        port: 443
        path: /mutate
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","gpu-preflight"]
        - key: gpu-preflight/mode
          operator: NotIn
          values: ["off"]
        - key: gpu-preflight/fix
          operator: Exists
    # A later webhook may add a container that asks for a device.
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups:
        - ""
        apiVersions:
        - '*'
        operations:
        - CREATE
        resources:
        - pods
        scope: Namespaced
    matchConditions:
      - name: in-scope
        expression: |-
          [object.spec].all(s,
            [has(s.containers) ? s.containers : [], has(s.initContainers) ? s.initContainers : []]
              .exists(cs, cs.exists(c, has(c.resources) && (
                has(c.resources.limits) && c.resources.limits.exists(n, n.contains('/')) ||
                has(c.resources.requests) && c.resources.requests.exists(n, n.contains('/'))))) ||
            has(s.overhead) && s.overhead.exists(n, n.contains('/')) ||
            has(s.resourceClaims) && size(s.resourceClaims) > 0 ||
            ([dyn(has(s.nodeSelector) ? s.nodeSelector.map(k, k) : [])] + (
              has(s.affinity) && has(s.affinity.nodeAffinity) &&
              has(s.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution) ?
              s.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms
                .filter(t, has(t.matchExpressions))
                .map(t, dyn(t.matchExpressions
                  .filter(e, e.operator != 'NotIn' && e.operator != 'DoesNotExist').map(e, e.key))) : []
            )).exists(keys, keys.exists(k, k.matches("^nvidia[.]com/mig-.+[.]product$") || k in [
              "nvidia.com/gpu.product",
              "cloud.google.com/gke-accelerator",
              "cloud.google.com/gke-tpu-accelerator",
              "karpenter.k8s.aws/instance-accelerator-name",
              "gpu.nvidia.com/class",
              "gpu.nvidia.com/model",
              "amd.com/gpu.product-name",
              "beta.amd.com/gpu.product-name",
              "gpu.intel.com/product",
              "node.kubernetes.io/npu.chip.name",
              "accelerator",
              "k8s.amazonaws.com/accelerator",
              "eks.amazonaws.com/instance-gpu-name",
              "karpenter.k8s.aws/instance-gpu-name",
              "karpenter.azure.com/sku-gpu-name",
              "kubernetes.azure.com/accelerator",
              "cloud.google.com/gke-tpu-topology"
            ]))
          )
---
# Source: gpu-preflight/templates/webhooks.yaml
kind: ValidatingWebhookConfiguration
apiVersion: admissionregistration.k8s.io/v1
metadata:
  name: gpu-preflight
  labels:
    app.kubernetes.io/name: gpu-preflight
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # Or AKS rewrites the namespaceSelector, and fights every GitOps sync.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: validate.gpu-preflight.local
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service:
        name: gpu-preflight
        namespace: "gpu-preflight"
        port: 443
        path: /validate
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","gpu-preflight"]
        - key: gpu-preflight/mode
          operator: NotIn
          values: ["off"]
    rules:
      - apiGroups:
        - ""
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        resources:
        - pods
        - resourcequotas
        scope: Namespaced
      - apiGroups:
        - apps
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        resources:
        - deployments
        - statefulsets
        - replicasets
        - daemonsets
        scope: Namespaced
      - apiGroups:
        - batch
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        resources:
        - jobs
        - cronjobs
        scope: Namespaced
      - apiGroups:
        - batch.volcano.sh
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        resources:
        - jobs
        scope: Namespaced
      - apiGroups:
        - scheduling.volcano.sh
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        resources:
        - podgroups
        scope: Namespaced
      - apiGroups:
        - scheduling.x-k8s.io
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        resources:
        - podgroups
        scope: Namespaced
      - apiGroups:
        - jobset.x-k8s.io
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        resources:
        - jobsets
        scope: Namespaced
      - apiGroups:
        - leaderworkerset.x-k8s.io
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        resources:
        - leaderworkersets
        scope: Namespaced
      - apiGroups:
        - kubeflow.org
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        resources:
        - pytorchjobs
        - tfjobs
        - xgboostjobs
        - paddlejobs
        - jaxjobs
        - mpijobs
        - notebooks
        scope: Namespaced
      - apiGroups:
        - ray.io
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        resources:
        - rayclusters
        - rayjobs
        - rayservices
        scope: Namespaced
      - apiGroups:
        - argoproj.io
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        resources:
        - rollouts
        scope: Namespaced
    matchConditions:
      - name: not-being-deleted
        expression: "!has(object.metadata.deletionTimestamp)"
      # Custom kinds and quotas have no pod spec in a known shape, and are always sent.
      - name: in-scope
        expression: |-
          [request.resource.group + '/' + request.resource.resource].all(r, (
            r in ["/pods"] ? [object.spec] :
            r in ["batch/cronjobs"] ? [object.spec.jobTemplate.spec.template.spec] :
            r in ["apps/deployments","apps/statefulsets","apps/replicasets","apps/daemonsets","batch/jobs"] ? [object.spec.template.spec] :
            []
          ).all(s,
            [has(s.containers) ? s.containers : [], has(s.initContainers) ? s.initContainers : []]
              .exists(cs, cs.exists(c, has(c.resources) && (
                has(c.resources.limits) && c.resources.limits.exists(n, n.contains('/')) ||
                has(c.resources.requests) && c.resources.requests.exists(n, n.contains('/'))))) ||
            has(s.overhead) && s.overhead.exists(n, n.contains('/')) ||
            has(s.resourceClaims) && size(s.resourceClaims) > 0 ||
            ([dyn(has(s.nodeSelector) ? s.nodeSelector.map(k, k) : [])] + (
              has(s.affinity) && has(s.affinity.nodeAffinity) &&
              has(s.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution) ?
              s.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms
                .filter(t, has(t.matchExpressions))
                .map(t, dyn(t.matchExpressions
                  .filter(e, e.operator != 'NotIn' && e.operator != 'DoesNotExist').map(e, e.key))) : []
            )).exists(keys, keys.exists(k, k.matches("^nvidia[.]com/mig-.+[.]product$") || k in [
              "nvidia.com/gpu.product",
              "cloud.google.com/gke-accelerator",
              "cloud.google.com/gke-tpu-accelerator",
              "karpenter.k8s.aws/instance-accelerator-name",
              "gpu.nvidia.com/class",
              "gpu.nvidia.com/model",
              "amd.com/gpu.product-name",
              "beta.amd.com/gpu.product-name",
              "gpu.intel.com/product",
              "node.kubernetes.io/npu.chip.name",
              "accelerator",
              "k8s.amazonaws.com/accelerator",
              "eks.amazonaws.com/instance-gpu-name",
              "karpenter.k8s.aws/instance-gpu-name",
              "karpenter.azure.com/sku-gpu-name",
              "kubernetes.azure.com/accelerator",
              "cloud.google.com/gke-tpu-topology"
            ]))
          ))
