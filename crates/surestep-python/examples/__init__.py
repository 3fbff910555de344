"""Whole programs that use the package. Each file also runs alone."""
