"""Speeds up unchanged NumPy code. A call that goes NaN leaves your arrays as they were."""

from surestep._native import __version__

__all__ = ["__version__"]
