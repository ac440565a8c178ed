"""Azure Kubernetes Service: its agent pools."""

from webhook.platforms.base import Platform


class Aks(Platform):
    name = "AKS"
    pool_labels = ("kubernetes.azure.com/agentpool",)


PLATFORM = Aks()
