"""The Python package's benchmark, which `cargo xtask bench python` runs."""
