"""pca beside pandas or polars with scikit-learn, as whole processes in alternating runs.

python tests/benchmarks/run.py [main|wide|shapes|formats|methods|field|PART OF A NAME]... [--rounds N]
"""

import argparse
import csv
import json
import os
import re
import statistics
import sys
from dataclasses import dataclass

import store
from harness import FOLDER, HERE, PCA, data, header, median, prepare, row, timed


@dataclass(frozen=True)
class Workload:
    name: str
    file: str
    task: str = "fit"
    k: float = 10  # or a share
    flags: str = ""
    output: str = "out.csv"
    target: float = 1.3
    piped: bool = False
    served: bool = False
    tolerance: float = 1e-6  # of the first three figures; wider where the peer approximates
    arrow_reads_it: bool = True


TALL, MID = "1000000x100-plain", "200000x50-plain.csv"
KERNEL = "--method kernel --gamma 0.0005"
CELLS, COUNTS = "50000x20000-cells.h5ad", "--normalize total --total 10000 --log"
SUITES = {
    "main": [
        Workload("150 × 4 CSV, k = 2", "150x4-plain.csv", k=2, target=4),
        Workload("50,000 × 50 CSV", "50000x50-plain.csv", target=3.2),
        Workload("1,000,000 × 100 CSV", f"{TALL}.csv", target=1.7),
        Workload("1,000,000 × 100 Parquet", f"{TALL}.parquet", target=2.6),
        Workload("60,000 × 784 CSV, three decimals", "60000x784-decimals3.csv", target=1.7),
        Workload("1,000 × 20,000 CSV", "1000x20000-plain.csv", target=2.4),
        Workload("10,000 × 5,000 CSV", "10000x5000-plain.csv", target=2),
        Workload(
            "200,000 × 768 float32 vectors, k = 64", "200000x768-vectors.parquet", k=64, target=1.9, tolerance=1e-4
        ),
        Workload("1,000,000 × 100 CSV, fit and write scores", f"{TALL}.csv", "transform", target=1.5),
    ],
    "wide": [
        Workload("pipe", "400000x70-plain.csv", piped=True),
        Workload("pipe, fit and write", "400000x70-plain.csv", "transform", piped=True),
        Workload("gzip", "400000x70-plain.csv.gz"),
        Workload("17 digits", "400000x70-digits17.csv"),
        Workload("small integers", "700000x90-pixels.csv"),
        Workload("pixels", "60000x784-pixels.csv"),
        Workload("narrow CSV", "10000000x3-plain.csv", k=2),
        Workload("narrow CSV, fit and write", "10000000x3-plain.csv", "transform", k=2),
        Workload("narrow Parquet", "20000000x3-plain.parquet", k=2),
        Workload("very wide CSV", "120x150000-plain.csv", arrow_reads_it=False),
        Workload("very wide Parquet", "400x30000-plain.parquet"),
        Workload("middling width", "20000x1500-plain.csv"),
        Workload("flat spectrum, large both ways", "6000x3000-flat.csv", tolerance=0.2),
        Workload("text columns", "800000x25-text.csv", "transform", k=3),
        Workload("quoted text", "800000x25-quoted.csv", "transform", k=3),
        Workload("every field quoted", "400000x70-allquoted.csv"),
        Workload("stray quotes", "400000x70-inches.csv"),
        Workload("decimal commas", "400000x70-comma.csv"),
        Workload("spaces", "400000x70-spaces.csv"),
        Workload("gaps, dropped", "400000x70-gaps.csv", "drop"),
        Workload("gaps, filled", "400000x70-gaps.csv", "mean", flags="--missing mean"),
        Workload("--transpose", "50000x300-genes.csv", "transpose", flags="--transpose"),
        Workload("a saved model", f"{TALL}.csv", "apply"),
        Workload("--inverse", "400000x70-plain.csv", "inverse"),
        Workload("--outliers", "400000x70-plain.csv", "outliers", flags="--outliers"),
        Workload("Parquet to Parquet", f"{TALL}.parquet", "transform", output="out.parquet"),
        Workload("--plot", "800000x25-text.csv", "plot", flags="--color site", output="out.png"),
        Workload("HTTP, CSV", "400000x70-plain.csv", served=True),
        Workload("HTTP, Parquet", f"{TALL}.parquet", served=True),
        Workload("200 small files, fit", "500x20-parts", k=5),
        Workload("200 small files, --output-dir", "500x20-parts", "batch", k=5, output="out"),
        Workload("Python, a path", "400000x70-plain.csv", "python"),
    ],
    "shapes": [
        Workload("CSV", "3000000x12-plain.csv", k=3),
        Workload("CSV, to 95%", "150000x300-plain.csv", k=0.95),
        Workload("CSV, square", "2500x2500-plain.csv", k=20),
        Workload("CSV, wide, to 90%", "800x12000-plain.csv", k=0.9),
        Workload("CSV, k = 200", "8000x2500-plain.csv", k=200, tolerance=1e-3),
        Workload("CSV, wide with names", "20000x1000-text.csv", "transform", k=5),
        Workload("CSV, as many scores as columns", "500000x20-plain.csv", "transform", k=20),
        Workload("--scale", "1500000x30-text.csv", "scale", flags="--scale"),
        Workload("explain", "1500000x30-text.csv", "explain"),
        Workload("explain, wide", "3000x4000-text.csv", "explain"),
        Workload("explain, Parquet", "2000000x40-text.parquet", "explain"),
        Workload("the drift report", "2000000x40-text.parquet", "drift"),
        Workload("Parquet, middling width", "40000x1200-plain.parquet"),
        Workload("Parquet, large both ways", "8000x6000-plain.parquet"),
        Workload("Parquet, small integers", "70000x784-pixels.parquet", k=50, tolerance=1e-3),
        Workload("Parquet, long vectors", "30000x3072-vectors.parquet", k=128, tolerance=1e-4),
        Workload(
            "Parquet vectors, fit and write",
            "300000x384-vectors.parquet",
            "transform",
            64,
            "",
            "out.parquet",
            tolerance=1e-4,
        ),
        Workload("NumPy to NumPy", "100000x1024-vectors.npy", "transform", 128, "", "out.npy", tolerance=1e-4),
        Workload("NumPy, large both ways", "12000x5000-plain.npy", k=30),
        Workload("Arrow, wide", "2000x10000-plain.arrow"),
        Workload("Zstandard", "400000x70-plain.csv.zst"),
        Workload("to JSON Lines", "400000x70-plain.csv", "transform", output="out.jsonl"),
    ],
    "formats": [
        Workload("Arrow", "1000000x50-plain.arrow"),
        Workload("NumPy", "1000000x100-plain.npy"),
        Workload("JSON Lines", "300000x30-plain.jsonl"),
        Workload("Excel", "40000x25-plain.xlsx", target=1),
        Workload("Stata", "500000x40-plain.dta", target=1),
        Workload("SPSS", "200000x40-plain.sav", target=1),
        Workload("SAS transport", "200000x40-plain.xpt", target=1),
        Workload("OpenDocument", "5000x25-plain.ods", target=1),
        Workload("ARFF", "100000x40-plain.arff"),
        Workload("Matrix Market", "20000x2000-counts.mtx"),
    ],
    "field": [  # the first ratios differ where the tools choose other genes, or fill gaps in another way
        Workload("scanpy, top 2,000 genes", CELLS, "scanpy-top", 50, f"{COUNTS} --top 2000", target=1.5, tolerance=10),
        Workload("scanpy, all genes", CELLS, "scanpy", 50, COUNTS, tolerance=1e-4),
        Workload("prince's FAMD", "1000000x14-census.csv", "prince", 10, "--categories auto", target=3, tolerance=0.1),
        Workload("statsmodels' fill-em", "100000x50-holes.csv", "em", 5, "--missing estimate", target=2, tolerance=0.1),
    ],
    "methods": [
        Workload("varimax", MID, "varimax", flags="--method varimax", target=1.5, tolerance=1e-3),
        Workload("ica", MID, "ica", flags="--method ica", target=1.5, tolerance=0.02),
        Workload("cca", MID, "cca", flags="--method cca --against 26:50", target=1.5, tolerance=1e-3),
        Workload("kernel, beside Nystroem + PCA", MID, "kernel", flags=KERNEL, target=1.5, tolerance=0.01),
        Workload(
            "kernel, beside KernelPCA", "10000x50-plain.csv", "exact-kernel", flags=KERNEL, target=5, tolerance=0.01
        ),
        Workload("--bins 16, fit and write", MID, "bins", flags="--bins 16", target=1.5),
    ],
}


def commands(work):
    """The input, pca's command, and the figures that pca's answer has."""
    path, output = data(work.file), str(FOLDER / work.output)
    path = f"{store.address()}/{work.file}" if work.served else path
    model, options = f"{output}.npz", ["-k" if work.k >= 1 else "--variance", str(work.k), "-q", *work.flags.split()]
    fitting = [option for option in options if option not in ("--outliers", "--color", "site")]
    report = timed(
        [PCA, "fit", path, "-o", model, "--format", "json" if work.task == "cca" else "csv", *fitting]
    ).output
    if work.task == "cca":
        figures = json.loads(report)["canonical_correlations"]
    else:
        figures = [float(line.split(",")[1 if "kernel" in work.task else 2]) for line in report.splitlines()[1:4]]
    if work.task == "inverse":
        timed([PCA, "transform", model, path, "-q", "-o", path := str(FOLDER / "scores.csv")])
    source = "-" if work.piped else path
    writing = [PCA, "transform", source, "-o", output, *options]
    ours = {
        **dict.fromkeys(("transform", "outliers", "bins"), writing),
        "apply": [PCA, "transform", model, source, "-o", output, "-q"],
        "batch": [PCA, "transform", model, source, "--output-dir", output, "-q"],
        "inverse": [PCA, "transform", model, source, "-o", output, "-q", "--inverse"],
        "explain": [PCA, "explain", source, *options],
        "drift": [PCA, "explain", model, source, "-q"],
        "plot": [PCA, "explain", source, "--plot", output, *options],
        "python": [sys.executable, "-c", f"import pca_cli; pca_cli.fit({path!r}, components={work.k})"],
    }.get(work.task, [PCA, "fit", source, "-o", model, *options])
    if work.task == "drift":
        figures = [json.loads(timed([*ours, "--format", "json"]).output)["retained_on_input"]]
    if work.task in ("apply", "inverse", "batch"):  # both sides have the same model, so compare what they write
        timed(ours)
        with open(f"{output}/day199.csv" if work.task == "batch" else output) as written:
            figures = [float(cell) for name, cell in next(csv.DictReader(written)).items() if name[-1].isdigit()]
    return path, ours, figures


def measure(work, rounds):
    path, ours, figures = commands(work)
    feed = f"cat {path}" if work.piped else None

    def peer(library):
        if work in SUITES["field"]:
            return timed(
                [os.environ.get("PCA_FIELD_PYTHON", sys.executable), HERE / "field.py", work.task, path, str(work.k)]
            )
        arguments = [library, work.task, "-" if work.piped else path, str(work.k), FOLDER / work.output]
        return timed([sys.executable, HERE / "peer.py", *arguments], feed)

    os.sync()  # or writing back a new input would slow the first runs
    libraries = ["polars", "pandas"] + ["pandas-arrow"] * (".csv" in work.file and work.arrow_reads_it)
    libraries = ["pandas"] if not re.search(r"\.(csv|parquet|arrow|jsonl)|-parts", work.file) else libraries
    libraries = ["polars"] if work.file.endswith(".zst") else libraries
    fastest = "" if work in SUITES["field"] else min(libraries, key=lambda library: peer(library).seconds)
    contenders = {"pca": lambda: timed(ours, feed), "peer": lambda: peer(fastest)}
    runs = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    runs = {name: median([each[name] for each in runs]) for name in contenders}
    pairs = zip(figures[:3], json.loads(runs["peer"].output), strict=False)
    difference = max(abs(theirs / mine - 1) for mine, theirs in pairs)
    if difference > work.tolerance:
        raise SystemExit(f"{work.name}: the answers differ by {difference:.1e}")
    return runs, fastest, difference


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    prepare()
    for suite, workloads in SUITES.items():
        chosen = [
            w
            for w in workloads
            if any(word == suite or (word not in SUITES and word in w.name) for word in arguments.only or [suite])
        ]
        if not chosen:
            continue
        ratios = []
        header("Workload", "pca", "Fastest peer", "Ratio", "Target", "Answers differ by")
        for work in chosen:
            runs, fastest, difference = measure(work, arguments.rounds)
            ours, theirs = runs["pca"], runs["peer"]
            ratios.append(theirs.seconds / ours.seconds)
            cells = [
                work.name if suite == "main" else f"{work.name} ({work.file.partition('-')[0].replace('x', ' × ')})",
                f"{ours.seconds:.2f} s, {ours.megabytes:,.0f} MB",
                f"{fastest} {theirs.seconds:.2f} s, {theirs.megabytes:,.0f} MB",
                f"{ratios[-1]:.2f}" + " (missed)" * (ratios[-1] < work.target),
                f"{work.target:g}",
                f"{difference:.0e}",
            ]
            row(*cells)
        print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
