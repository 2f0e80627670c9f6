"""The process-wide options of torch during training."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def configure_torch(*, reduced_precision: bool) -> Iterator[None]:
    """Use one thread and flush denormal numbers: small networks gain nothing from threads, and denormals are slow.

    With `reduced_precision`, large products round their factors to bfloat16 on a CPU that has such instructions.
    """
    matmul, thread_count = torch.backends.mkldnn.matmul, torch.get_num_threads()  # type: ignore[attr-defined]
    precision = matmul.fp32_precision
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    matmul.fp32_precision = "bf16" if reduced_precision else precision
    try:
        yield
    finally:
        matmul.fp32_precision = precision
        torch.set_flush_denormal(False)
        torch.set_num_threads(thread_count)
