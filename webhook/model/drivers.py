"""What is known of DRA drivers by their names."""

import re
from functools import lru_cache

from webhook.model.devices import ATTRIBUTES, CAPACITY, Key

NVIDIA_DRIVER = "gpu.nvidia.com"
NVIDIA_TYPE: Key = (ATTRIBUTES, f"{NVIDIA_DRIVER}/type")
# With passthrough, a card is both a `gpu` and a `vfio` device, and each goes while the other is
# in use.
PASSTHROUGH = "vfio"
# What whole cards of one model have in common.
NVIDIA_MODEL: tuple[Key, ...] = (
    NVIDIA_TYPE,
    *(
        (ATTRIBUTES, f"{NVIDIA_DRIVER}/{name}")
        for name in ("productName", "brand", "architecture", "cudaComputeCapability")
    ),
    (CAPACITY, f"{NVIDIA_DRIVER}/memory"),
    (CAPACITY, "memory"),
)
# The attributes by which drivers tell their models and partitions apart.
MODEL_ATTRIBUTES = ("productName", "model", "accelerator", "profile", "partitionProfile")

_ACCELERATOR_WORDS = {"gpu", "vgpu", "tpu", "npu", "neuron", "gaudi", "ascend"}


@lru_cache(maxsize=256)
def serves_accelerators(driver: str) -> bool:
    """False for network, CPU and ComputeDomain drivers, and for any that is not known."""
    return not _ACCELERATOR_WORDS.isdisjoint(re.split(r"[.-]", driver))
