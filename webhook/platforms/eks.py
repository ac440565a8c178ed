"""Amazon EKS: its managed node groups."""

from webhook.platforms.base import Platform


class Eks(Platform):
    name = "EKS"
    pool_labels = ("eks.amazonaws.com/nodegroup",)


PLATFORM = Eks()
