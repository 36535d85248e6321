"""Choosing between the processor and a GPU."""

import platform
import shutil

from patent_atlas.errors import AtlasError

CPU = "cpu"


def choose_device(wanted: str) -> str:
    """The torch device that a `device` setting means here. torch is imported only if there may be a GPU."""
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    if wanted == CPU or (wanted == "auto" and not (apple or shutil.which("nvidia-smi") or shutil.which("rocm-smi"))):
        return CPU
    import torch

    if wanted == "auto":
        return str(torch.accelerator.current_accelerator(check_available=True) or CPU)
    try:
        torch.zeros(1, device=wanted)
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise AtlasError(f'The device {wanted!r} cannot be used ({reason}). Set it to "auto" in atlas.toml.') from error
    return wanted
