"""How pca's cost grows: with files, rows and a memory budget. `scale.py cluster` times a local cluster, on Linux."""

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


def cluster(tall):
    """Each run on two workers and on two threads. Start-up is what the same run takes on a tiny file."""
    from distributed import LocalCluster

    ports = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    fit, holes = ["fit", "-k", "10", "-o", MODEL], data("100000x50-holes.csv")
    runs = {
        "`fit`, 1,000,000 × 100 CSV": (fit, tall),
        "`fit --top 50` on it": ([*fit, "--top", "50"], tall),
        "the drift report on it": (["explain", MODEL], tall),
        "`transform -k` on it": (["transform", "-k", "10", "-o", OUTPUT], tall),
        "`curse` on it": (["curse"], tall),
        "`fit`, 10,000 × 5,000 CSV": (fit, data("10000x5000-plain.csv")),
        "`fit --missing estimate`, 100,000 × 50": ([*fit, "--missing", "estimate"], holes),
    }
    header("Run", "Two workers", "Two threads", "Ratio", "Over the network")
    with LocalCluster(n_workers=2, threads_per_worker=1, **ports) as local:
        far, tiny = ["-q", "--cluster", local.scheduler_address], data("150x100-plain.csv")
        timed([PCA, *fit, tiny, *far])  # the workers import the package
        for name, (command, path) in runs.items():
            seconds, sent = [], 0
            for flags in (far, ["-q", "--jobs", "2"]):
                start = min(timed([PCA, *fit[:3], "-o", f"{MODEL}.npz", tiny, *flags]).seconds for _ in range(2))
                before, run = loopback_bytes(), median([timed([PCA, *command, path, *flags]) for _ in range(3)])
                seconds, sent = [*seconds, run.seconds - start], sent or (loopback_bytes() - before) / 3
            row(name, *(f"{each:.2f} s" for each in seconds), f"{seconds[0] / seconds[1]:.2f}", f"{sent / 1e6:.1f} MB")


def main():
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
    positive = data("1000000x100-positive.csv")
    steps = ("--weights x0", "--normalize hellinger", "--normalize snv", "--normalize clr", "--top 50")
    compare(
        ("`fit`, 1,000,000 × 100", [*fit, positive], None),
        *((f"with `{step}`", [*fit, positive, *step.split()], None) for step in steps),
    )
    compare(("`fit --method select`, 5,000 × 2,000", [*fit, data("5000x2000-plain.csv"), "--method", "select"], None))
    top = [*fit, "--normalize", "total", "--log", "--top", "2000"]
    cells = (
        (f"`fit --top 2000`, {rows:,} cells", [*top, data(f"{rows}x20000-cells.h5ad")], None)
        for rows in (25_000, 250_000)
    )
    compare(*cells, rounds=1)


if __name__ == "__main__":
    prepare()
    cluster(data("1000000x100-plain.csv")) if sys.argv[1:] == ["cluster"] else main()
