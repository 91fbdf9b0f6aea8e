"""The Python interface beside scikit-learn's PCA, in a process that has paid for its imports."""

import time

import numpy as np
import pandas as pd
from data import measurements
from harness import header, row
from sklearn import decomposition

import pca_cli
from pca_cli.sklearn import PCA

SHAPES = [(150, 4, 2), (2000, 20, 5), (50_000, 50, 10), (1_000_000, 100, 10), (5000, 1000, 10), (300, 5000, 10)]


def seconds(*calls):
    """The median of each, in alternating rounds for about two seconds."""
    times, began = [], time.perf_counter()
    while len(times) < 5 or time.perf_counter() < began + 2:
        times.append([])
        for call in calls:
            start = time.perf_counter()
            call()
            times[-1].append(time.perf_counter() - start)
    return np.median(times, axis=0)


def cell(ours, theirs):
    ours, theirs = seconds(ours, theirs)
    return f"{1000 * ours:.3g} ms, {theirs / ours:.2f}"


def compare(name, values, k):
    ours, theirs = PCA(k).fit(values), decomposition.PCA(k).fit(values)
    row(
        name,
        cell(lambda: ours.fit(values), lambda: theirs.fit(values)),
        cell(lambda: ours.transform(values), lambda: theirs.transform(values)),
        cell(lambda: pca_cli.fit(values, components=k), lambda: theirs.fit(values)),
    )


header("Table", "`PCA.fit`", "`PCA.transform`", "`pca_cli.fit`")
for rows, columns, k in SHAPES:
    values = measurements(rows, columns, "plain")
    compare(f"{rows:,} × {columns:,} array", values, k)
    compare("the same as a frame", pd.DataFrame(values).add_prefix("x"), k)
values = measurements(1000, 100, "plain")
model = pca_cli.fit(values, components=10)
print(f"\nModel.project on one row of 100: {1e6 * seconds(lambda: model.project(values[0]))[0]:.1f} µs")
