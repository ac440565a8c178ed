# Written by `make manifests`. Don't edit.
validatingRules:
- apiGroups:
  - ''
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
mutatingRules:
- apiGroups:
  - ''
  apiVersions:
  - '*'
  operations:
  - CREATE
  resources:
  - pods
  scope: Namespaced
podSpecs:
  object.spec:
  - /pods
  object.spec.template.spec:
  - apps/deployments
  - apps/statefulsets
  - apps/replicasets
  - apps/daemonsets
  - batch/jobs
  object.spec.jobTemplate.spec.template.spec:
  - batch/cronjobs
acceleratorLabels:
- nvidia.com/gpu.product
- cloud.google.com/gke-accelerator
- cloud.google.com/gke-tpu-accelerator
- karpenter.k8s.aws/instance-accelerator-name
- gpu.nvidia.com/class
- gpu.nvidia.com/model
- amd.com/gpu.product-name
- beta.amd.com/gpu.product-name
- gpu.intel.com/product
- node.kubernetes.io/npu.chip.name
- accelerator
- k8s.amazonaws.com/accelerator
- eks.amazonaws.com/instance-gpu-name
- karpenter.k8s.aws/instance-gpu-name
- karpenter.azure.com/sku-gpu-name
- kubernetes.azure.com/accelerator
- cloud.google.com/gke-tpu-topology
migProductLabel: ^nvidia[.]com/mig-.+[.]product$
modeLabel: gpu-preflight/mode
fixLabel: gpu-preflight/fix
probeName: gpu-preflight-doctor
reads:
  cluster:
  - apiGroups:
    - ''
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
    - ''
    resources:
    - configmaps
    verbs:
    - list
    - watch
    resourceNames:
    - cluster-autoscaler-status
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - list
    - watch
    resourceNames:
    - cluster-autoscaler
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
  namespaces:
    kube-system:
    - apiGroups:
      - ''
      resources:
      - configmaps
      verbs:
      - list
      - watch
      resourceNames:
      - cluster-autoscaler-status
