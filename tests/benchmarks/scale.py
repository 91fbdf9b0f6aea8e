"""How pca's cost grows: with files, rows and a memory budget, and what a cluster sends over the network."""

import sys
from pathlib import Path

from harness import FOLDER, PCA, data, header, median, prepare, row, timed

MODEL, OUTPUT = str(FOLDER / "scale.npz"), str(FOLDER / "out.csv")


def compare(*cases, rounds=3):
    """Cases are (name, arguments, feed). Each is also given as a multiple of the first."""
    runs = [[timed([PCA, *arguments], feed) for _, arguments, feed in cases] for _ in range(rounds)]
    medians = [median(each) for each in zip(*runs, strict=True)]
    for (name, _, _), run in zip(cases, medians, strict=True):
        multiple = f"{run.seconds / medians[0].seconds:.1f}" if len(cases) > 1 else ""
        row(name, f"{run.seconds:.2f} s", f"{run.megabytes:,.0f} MB", multiple)


def loopback_bytes():
    line = next(line for line in Path("/proc/net/dev").read_text().splitlines() if line.strip().startswith("lo:"))
    return int(line.split()[1])


def cluster(path):
    from distributed import LocalCluster

    ports = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **ports) as local:
        fit = [PCA, "fit", "-k", "10", "-o", MODEL, "-q", "--cluster", local.scheduler_address]
        timed([*fit, data("150x40-plain.csv")])  # the workers import the package
        small = timed([*fit, data("150x40-plain.csv")])
        before, run, after = loopback_bytes(), timed([*fit, path]), loopback_bytes()
    sent = (after - before) / Path(path).stat().st_size * 1000
    print(f"\nTwo workers: {run.seconds:.2f} s, and {small.seconds:.2f} s for a tiny file")
    print(f"Over the network: {sent:.1f} MB for each GB read")


def main():
    prepare()
    tall, days, vectors = data("1000000x100-plain.csv"), data("500x20-parts"), data("200000x768-vectors.parquet")
    fit, budget = ["fit", "-k", "10", "-o", MODEL, "-q"], ["--memory", "100MB"]
    header("Run", "Time", "Peak memory", "× the first")
    compare(("`--help`", ["--help"], None))
    timed([PCA, *fit, days])
    batch = ["transform", MODEL, "--output-dir", str(FOLDER / "out"), "-q"]
    compare(
        ("`--output-dir`, one file of 500 × 20", [*batch, f"{days}/day000.csv"], None),
        ("200 such files", [*batch, days], None),
    )
    ten = f"cat {tall}; for i in 1 2 3 4 5 6 7 8 9; do tail -n +2 {tall}; done"
    compare(("`fit`, 1,000,000 × 100 through a pipe", fit, f"cat {tall}"), ("10,000,000 × 100", fit, ten), rounds=1)
    compare(("`transform` with a model, 1,000,000 × 100", ["transform", MODEL, tall, "-o", OUTPUT, "-q"], None))
    compare(("`fit --memory 100MB`, 10,000 × 5,000", [*fit, data("10000x5000-plain.csv"), *budget], None))
    spot = ["transform", "-k", "10", "-o", OUTPUT, "-q", *budget]
    compare(
        ("`transform -k --memory 100MB`, 1,000,000 × 100", [*spot, tall], None),
        ("the same through a pipe", spot, f"cat {tall}"),
    )
    compare(
        ("`fit`, 200,000 × 768 vectors", [*fit, vectors], None), ("`curse` on them", ["curse", vectors, "-q"], None)
    )
    if sys.platform == "linux":
        cluster(tall)


if __name__ == "__main__":
    main()
