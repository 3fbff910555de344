"""The programs that can be replayed, rewritten by hand for JAX and for Numba. Each port has its program's name."""
