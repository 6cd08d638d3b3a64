"""NumPy's interface, fused and threaded, on GPUs and differentiable: `from npx import np`."""

import typing as _typing

from npx import _mpi_launch, autograd, np
from npx._core import lazy as _lazy
from npx._core import naming as _naming
from npx._core.array import _unpickle as _unpickle
from npx._core.array import asnumpy
from npx._core.device import (
    Device,
    cpu,
    cpu_pinned,
    current_device,
    get_cuda_compute_capability,
    gpu,
    gpu_memory_info,
    num_gpus,
)
from npx._core.evaluate import waitall
from npx._core.forward import HostFallbackWarning
from npx.autograd._checkpoint import checkpoint, checkpoint_loop
from npx.autograd._transforms import grad, hessian, hvp, jacobian, jvp, value_and_grad, vjp

__version__ = "0.1.0"
_mpi_launch.end_job_on_exceptions()

__all__ = [
    "Device", "HostFallbackWarning", "asnumpy", "autograd", "checkpoint", "checkpoint_loop", "cpu", "cpu_pinned",
    "cuda_kernel", "current_device", "elementwise", "fft", "from_dlpack", "from_numpy", "get_cuda_compute_capability",
    "gpu", "gpu_memory_info", "grad", "hessian", "hvp", "image", "jacobian", "jvp", "linalg", "load", "np", "num_gpus",
    "optimizer", "profile", "random", "save", "savez", "testing", "to_dlpack_for_read", "to_dlpack_for_write",
    "value_and_grad", "vjp", "waitall",
]  # fmt: skip
_naming.publish(__name__)

# The rest is imported when it is first named. The operators stay out of `__all__`: one of them is `slice`.
if _typing.TYPE_CHECKING:
    from npx import distributed as distributed
    from npx import fft, image, linalg, optimizer, random, testing
    from npx._extensions.cuda_kernel import cuda_kernel
    from npx._extensions.elementwise import elementwise
    from npx._extensions.exchange import from_dlpack, from_numpy, to_dlpack_for_read, to_dlpack_for_write
    from npx._extensions.files import load, save, savez
    from npx._neural import *  # noqa: F403
    from npx._profiling.block import profile
else:
    __getattr__, __dir__ = _lazy.members(
        __name__,
        {
            "npx._extensions.cuda_kernel": ["cuda_kernel"],
            "npx._extensions.elementwise": ["elementwise"],
            "npx._extensions.exchange": ["from_dlpack", "from_numpy", "to_dlpack_for_read", "to_dlpack_for_write"],
            "npx._extensions.files": ["load", "save", "savez"],
            "npx._profiling.block": ["profile"],
        },
        rest="npx._neural",
    )
