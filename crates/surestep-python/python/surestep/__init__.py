"""Speeds up unchanged NumPy code. A call that goes NaN leaves your arrays as they were."""

from surestep._native import (
    NumExpr,
    Refused,
    __version__,
    evaluate,
    get_num_threads,
    re_evaluate,
    set_num_threads,
    validate,
)

__all__ = [
    "NumExpr",
    "Refused",
    "__version__",
    "evaluate",
    "get_num_threads",
    "re_evaluate",
    "set_num_threads",
    "validate",
]
