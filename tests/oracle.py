"""Independent answers to compare with, and small tables to ask about."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parent.parent
WINE, PENGUINS, EMBEDDINGS = (
    str(ROOT / "sample_data" / name) for name in ("wine.csv", "penguins.csv", "embeddings.parquet")
)


@dataclass
class Svd:
    variances: np.ndarray
    axes: np.ndarray
    scores: np.ndarray

    @property
    def ratios(self):
        return self.variances / self.variances.sum()


def svd(values, scale=False):
    """A full SVD of the centred data, with the largest loading of each axis positive."""
    values = np.asarray(values, float)
    centred = values - values[0]
    centred -= centred.mean(axis=0)
    if scale:
        centred /= centred.std(axis=0, ddof=1)
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    leaders = (np.abs(axes) >= np.abs(axes).max(axis=1, keepdims=True) - 1e-9).argmax(axis=1)
    axes *= np.sign(axes[np.arange(len(axes)), leaders])[:, None]
    return Svd(singular**2 / (len(values) - 1), axes, centred @ axes.T)


def correlated(rows, columns, seed=0):
    """Gaussian rows with a falling spectrum; the same distribution for every seed."""
    mixing = np.random.default_rng(99).normal(size=(columns, columns)) * 0.8 ** np.arange(columns)[:, None]
    return np.random.default_rng(seed).normal(size=(rows, columns)) @ mixing


def with_singular_values(rows, columns, singular, seed=0):
    rng = np.random.default_rng(seed)
    left = rng.normal(size=(rows, len(singular)))
    left, right = np.linalg.qr(left - left.mean(axis=0))[0], np.linalg.qr(rng.normal(size=(columns, len(singular))))[0]
    return left * singular @ right.T


def hard_table(kind, rows, columns):
    """The values, and how many components to ask for."""
    rng, size = np.random.default_rng(1), min(rows - 1, columns)
    falling = with_singular_values(rows, columns, 30 * 0.8 ** np.arange(size) + 0.1)
    return {
        "plain": lambda: (falling, 6),
        "k = 1": lambda: (falling, 1),
        "offset": lambda: (falling + 1e9, 6),
        "float32": lambda: ((falling + 1e3).astype(np.float32), 6),
        "flat": lambda: (rng.normal(size=(rows, columns)), 6),
        "low rank": lambda: (with_singular_values(rows, columns, [5, 3, 1]), 3),
        "falling to 1e-6": lambda: (with_singular_values(rows, columns, np.logspace(0, -6, 10)), 10),
        "falling to 3e-7": lambda: (with_singular_values(rows, columns, [1, 1e-3, 3.2e-7]), 3),
        "dollars": lambda: (falling * np.where(np.arange(columns) == 4, 1e9, 1), 6),
    }[kind]()


KINDS = ["plain", "k = 1", "offset", "float32", "flat", "low rank", "falling to 1e-6", "falling to 3e-7", "dollars"]


def frame(values):
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(np.shape(values)[1])])


def save(table, path):
    """An array or a frame as CSV or Parquet. Gives the path."""
    table = table if isinstance(table, pd.DataFrame) else frame(table)
    table.to_parquet(path, index=False) if str(path).endswith(".parquet") else table.to_csv(path, index=False)
    return str(path)


def write(path, text):
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return str(path)


def parse(text, **options):
    exact = {"float_precision": "round_trip"} if pd.__version__ < "3" else {}
    return pd.read_csv(io.StringIO(text), **exact | options)


def ratios(report):
    return np.array([component["ratio"] for component in report["spectrum"]])


def variances(report):
    return np.array([component["variance"] for component in report["spectrum"] if component["kept"]])


def axes(report):
    return np.array(list(report["loadings"].values()))
