"""The array libraries that the ports run on, behind the few calls in which they differ."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

# NumPy's, PyTorch's and CuPy's arrays share no static type.
Array = Any


@dataclass(frozen=True)
class Arrays:
    xp: Any
    upload: Callable[[Array], Array]
    download: Callable[[Array], Array]
    synchronize: Callable[[], object]
    description: dict[str, str]


def numpy_arrays() -> Arrays:
    return Arrays(np, np.asarray, np.asarray, lambda: None, {})


def torch_arrays(device: str) -> Arrays:
    torch = import_module("torch")
    torch.set_default_device(device)
    on_card = device == "cuda"
    return Arrays(
        torch,
        lambda host: torch.from_numpy(host).to(device),
        lambda array: array.cpu().numpy(),
        torch.cuda.synchronize if on_card else lambda: None,
        {
            "torch": torch.__version__,
            "device": torch.cuda.get_device_name() if on_card else device,
        },
    )


def cupy_arrays() -> Arrays:
    cupy = import_module("cupy")
    card = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    return Arrays(
        cupy,
        cupy.asarray,
        cupy.asnumpy,
        cupy.cuda.runtime.deviceSynchronize,
        {"cupy": cupy.__version__, "device": card},
    )


def gpu_arrays() -> Arrays:
    # A missing library, build or driver each raises an error of its own kind.
    try:
        return torch_arrays("cuda")
    except Exception as no_torch:  # noqa: BLE001
        try:
            return cupy_arrays()
        except Exception as no_cupy:
            raise RuntimeError(f"PyTorch: {no_torch}; CuPy: {no_cupy}") from no_cupy
