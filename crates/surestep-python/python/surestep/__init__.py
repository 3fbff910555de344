"""Speeds up unchanged NumPy code. A call that goes NaN leaves your arrays as they were."""

from surestep._jit import Jitted, jit
from surestep._native import (
    DeviceArray,
    FallbackWarning,
    NumExpr,
    Refused,
    __version__,
    evaluate,
    get_num_threads,
    re_evaluate,
    set_num_threads,
    to_device,
    validate,
)

__all__ = [
    "DeviceArray",
    "FallbackWarning",
    "Jitted",
    "NumExpr",
    "Refused",
    "__version__",
    "evaluate",
    "get_num_threads",
    "jit",
    "re_evaluate",
    "set_num_threads",
    "to_device",
    "validate",
]
