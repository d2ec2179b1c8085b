"""Windows of many small and of large recordings, beside a plain pandas loop, on one core.

Each contender runs in a process of its own, whose CPU seconds and peak memory count.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.steps import call, cpu_seconds, write_result

PATCHES, WINDOW, CHANNELS = 100_000, 64, 6
# Files, moments in each, and their suffix. The larger of each pair shows whether time is linear.
CASES = [
    (10_000, 100, ".csv"),
    (100_000, 100, ".csv"),
    (4, 1_000_000, ".csv"),
    (40, 1_000_000, ".csv"),
    (1, 42_000_000, ".npy"),
    (10, 42_000_000, ".npy"),
]


def make_recordings(folder: Path, files: int, moments: int, suffix: str) -> None:
    """They differ in their first moment alone, which makes them quick to write."""
    values = np.random.default_rng(0).standard_normal((moments, CHANNELS), np.float32)
    if suffix == ".csv":
        row = "{:.2f}" + ",{:.3f}" * CHANNELS + "\n"
        text = "".join(row.format(n / 50, *each) for n, each in enumerate(values.tolist(), start=1))
    for number in range(files):
        path, values[0, 0] = folder / f"{number}{suffix}", number
        if suffix == ".csv":
            path.write_text(f"time,ax,ay,az,wx,wy,wz\n{row.format(0, *values[0])}{text}")
        else:
            np.save(path, values)


def crosswire(source: Path, folder: Path) -> None:
    from crosswire.data.patches import write_patches
    from crosswire.settings.datasets import SignalDataset

    dataset = SignalDataset(source=str(source), patches=PATCHES, window=WINDOW)
    write_patches(dataset, [source], folder)


def pandas_loop(source: Path, folder: Path) -> None:
    """It neither looks for copies nor makes splits."""
    import pandas as pd

    generator, files, windows = np.random.default_rng(0), sorted(source.iterdir()), []
    for path in files:
        if path.suffix == ".csv":
            values = pd.read_csv(path).to_numpy(np.float32)[:, 1:]
        else:
            values = np.load(path)
        starts = generator.integers(0, len(values) - WINDOW + 1, PATCHES // len(files))
        windows.append(values[starts[:, None] + np.arange(WINDOW)])
    rows = np.concatenate(windows)
    np.save(folder / "rows.npy", ((rows - rows.mean((0, 1))) / rows.std((0, 1))).mT)


def measure(contender: str, source: str) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        seconds = cpu_seconds(globals()[contender], Path(source), Path(folder))
    # The peak that getrusage reports would include the parent's.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return {"cpu_seconds": seconds, "peak_gb": int(peak) * 1024 / 1e9}


def main() -> None:
    results = {}
    for files, moments, suffix in CASES:
        with TemporaryDirectory() as source:
            make_recordings(Path(source), files, moments, suffix)
            gigabytes = sum(path.stat().st_size for path in Path(source).iterdir()) / 1e9
            found = {name: call(measure, name, source) for name in ("crosswire", "pandas_loop")}
        speedup = found["pandas_loop"]["cpu_seconds"] / found["crosswire"]["cpu_seconds"]
        name = f"{files:,} x {moments:,} moments, {suffix}"
        results[name] = {"gigabytes": gigabytes, **found, "speedup": speedup}
    write_result("signals", results)


if __name__ == "__main__":
    main()
