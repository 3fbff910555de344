"""The mean dew point of 1 GB of weather data, on a local cluster whose workers have 500 MB each.

    pip install xarray "dask[distributed]"
    python examples/climate.py

It runs twice. The second time one reading is bad, and the error says which.
"""

from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import surestep

WORKER_BYTES = 500_000_000
COORDINATES = {
    "time": np.datetime64("2020-01-01", "s") + np.arange(480) * np.timedelta64(1, "D"),
    "lat": np.linspace(-89.75, 89.75, 360),
    "lon": np.linspace(0, 359.5, 720),
}
SHAPE = tuple(len(values) for values in COORDINATES.values())
CHUNKS = (8, -1, -1)


@surestep.jit
def dew_point(celsius: NDArray[Any], humidity: NDArray[Any]) -> NDArray[Any]:
    """The Magnus formula."""
    gamma = np.log(humidity / 100) + 17.62 * celsius / (243.12 + celsius)
    return 243.12 * gamma / (17.62 - gamma)


def dew_point_of_chunk(chunk: xr.Dataset) -> xr.DataArray:
    try:
        return xr.apply_ufunc(dew_point, chunk.celsius, chunk.humidity)
    except surestep.Refused as refusal:
        # The element is counted from the start of the chunk, which knows its coordinates.
        place = zip(chunk.celsius.dims, refusal.element, strict=True)
        refusal.add_note("at " + ", ".join(f"{axis}={chunk[axis].values[index]}" for axis, index in place))
        raise


def mean_dew_point(weather: xr.Dataset) -> xr.DataArray:
    return xr.map_blocks(dew_point_of_chunk, weather, template=weather.celsius).mean("time").compute()


def made_up_weather() -> xr.Dataset:
    """Each chunk is made when a worker needs it, as it would be read from a file."""
    rng = da.random.default_rng(0)
    celsius = 30 * rng.random(SHAPE, np.float32, chunks=CHUNKS)
    humidity = 20 + 80 * rng.random(SHAPE, np.float32, chunks=CHUNKS)
    axes = tuple(COORDINATES)
    return xr.Dataset({"celsius": (axes, celsius), "humidity": (axes, humidity)}, COORDINATES)


def main() -> None:
    cluster = LocalCluster(
        host="127.0.0.1", n_workers=2, threads_per_worker=1, memory_limit=WORKER_BYTES, dashboard_address=None
    )
    with cluster, Client(cluster):
        weather = made_up_weather()
        print(f"{weather.nbytes / 1e6:.0f} MB give a mean dew point of {mean_dew_point(weather).mean():.2f} C")

        weather.humidity.loc["2020-10-27", 51.25, 7.5] = -999
        try:
            mean_dew_point(weather)
        except surestep.Refused as refusal:
            print(refusal, *refusal.__notes__, sep="\n")


if __name__ == "__main__":
    main()
