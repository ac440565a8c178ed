# Four GPUs on a machine type that has one, and on one that has four
apiVersion: v1
kind: Pod
metadata:
  name: too-large
spec:
  nodeSelector:
    node.kubernetes.io/instance-type: g5.xlarge
  containers:
    - name: main
      image: registry.example/serve:1
      resources:
        limits:
          nvidia.com/gpu: 4
---
apiVersion: v1
kind: Pod
metadata:
  name: good
spec:
  nodeSelector:
    node.kubernetes.io/instance-type: g5.12xlarge
  containers:
    - name: main
      image: registry.example/serve:1
      resources:
        limits:
          nvidia.com/gpu: 4
