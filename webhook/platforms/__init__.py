"""One module for each outside system. The core knows them only through this list."""

from collections.abc import Callable

from webhook.platforms import (
    aks,
    amd,
    cluster_api,
    cluster_autoscaler,
    compute_domains,
    eks,
    gke,
    hami,
    kai,
    karpenter,
    kueue,
    nvidia,
    slicers,
    vcluster,
    volcano,
)
from webhook.platforms.base import Platform as Platform

# Where several have something to say, the first is heard.
PLATFORMS: tuple[Platform, ...] = (
    cluster_autoscaler.PLATFORM,
    karpenter.PLATFORM,
    gke.PLATFORM,
    eks.PLATFORM,
    aks.PLATFORM,
    cluster_api.PLATFORM,
    nvidia.PLATFORM,
    amd.PLATFORM,
    slicers.PLATFORM,
    compute_domains.PLATFORM,
    hami.PLATFORM,
    kueue.PLATFORM,
    volcano.PLATFORM,
    kai.PLATFORM,
    vcluster.PLATFORM,
)

POOL_LABELS = tuple(label for platform in PLATFORMS for label in platform.pool_labels)
# Schedulers known to respect allocatable, selectors and required affinity.
KNOWN_SCHEDULERS = (
    "default-scheduler",
    "yunikorn",
    "scheduler-plugins-scheduler",
    *(name for platform in PLATFORMS for name in platform.schedulers),
)


def implementing(method: Callable[..., object]) -> tuple[Platform, ...]:
    """The platforms that override a method, so that a review doesn't ask all the others."""
    return tuple(p for p in PLATFORMS if getattr(type(p), method.__name__) is not method)
