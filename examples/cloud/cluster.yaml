# EKS with Karpenter: one system node, and a pool of g5 machines at zero.
apiVersion: v1
kind: Node
metadata:
  name: ip-10-0-1-10
  labels: {node.kubernetes.io/instance-type: m6i.xlarge}
spec:
  providerID: aws:///us-east-1a/i-0123456789abcdef0
status:
  allocatable: {cpu: 3920m, memory: 14162Mi, pods: 58}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: inference
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.k8s.aws/instance-family, operator: In, values: [g5]}
