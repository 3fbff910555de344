"""Arrays of every type through the command, in files that NumPy writes and reads."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from elementwise import TYPES, edges


def main() -> None:
    arrays = {f"x_{dtype}": np.stack([edges(dtype), edges(dtype)[::-1]]) for dtype in TYPES}
    program = "\n".join(f"y{name[1:]} = {name}.T" for name in arrays)
    layouts: list[Callable[[np.ndarray], Any]] = [
        np.asarray,
        np.asfortranarray,
        lambda array: array.astype(array.dtype.newbyteorder()),
    ]
    with tempfile.TemporaryDirectory() as folder:
        source, result, alone = (Path(folder, name) for name in ["in.npz", "out.npz", "alone.npy"])
        for save in [np.savez, np.savez_compressed]:
            for layout in layouts:
                members = {name: layout(array) for name, array in arrays.items()}
                members["not a name"] = np.array([{}])
                save(source, **members)
                outputs = ["--out", str(result), "--out", f"y_complex64={alone}", "--nonfinite", "allow"]
                subprocess.run([sys.argv[1], "run", "-e", program, str(source), *outputs], check=True)
                with np.load(result) as found:
                    assert len(found) == len(arrays)
                    for name, array in arrays.items():
                        np.testing.assert_array_equal(found[f"y{name[1:]}"], array.T, strict=True)
                np.testing.assert_array_equal(np.load(alone), arrays["x_complex64"].T, strict=True)


if __name__ == "__main__":
    main()
