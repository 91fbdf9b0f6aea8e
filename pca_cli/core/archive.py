"""A model as a plain .npz file. docs/model-format.md describes the arrays."""

import json
import math
import os
import zipfile
from dataclasses import MISSING, astuple, fields
from typing import IO, Any

import numpy as np

from pca_cli.core.bins import Bins
from pca_cli.core.coding import Category, Coding
from pca_cli.core.errors import PcaError
from pca_cli.core.methods.kernel import Kernel
from pca_cli.core.model import Model, Provenance
from pca_cli.core.moments import Mass, Moments
from pca_cli.core.preparation import Preparation
from pca_cli.core.recipe import Recipe
from pca_cli.core.solvers.spectrum import ROUNDING, TRUSTED

FORMAT_VERSION = 2
# A model that uses none of these options or values is written as version 1.
VERSION_2_OPTIONS = {"unit", "include", "max_missing", "total", "pseudocount", "top", "pareto", "categories", "weights"}
VERSION_1_VALUES = {
    "method": ("pca", "varimax", "ica", "cca", "kernel"),
    "missing": (None, "drop", "mean", "error"),
    "normalize": (None, "total", "l2"),
}
PARTS = {"kernel": Kernel, "bins": Bins, "moments": Moments}

# Every array with its kind (float, integer, text) and shape. Equal letters are equal lengths; "*" is any.
ARRAYS = {
    "options": ("U", ""),
    "columns": ("U", "m"),
    "carried": ("U", "*"),
    "against": ("U", "*"),
    "fingerprints": ("U", "*"),
    "rows_skipped": ("i", ""),
    "rounding": ("f", "m"),
    "n_samples": ("i", ""),
    "mean": ("f", "m"),
    "scale": ("f", "m"),
    "column_variance": ("f", "m"),
    "components": ("f", "kl"),
    "explained_variance": ("f", "k"),
    "total_variance": ("f", ""),
    "spectrum": ("f", "*"),
    "discarded": ("f", "3"),
    "rank": ("i", ""),
    "sample_distances": ("f", "2s"),
    "covariances": ("f", "km"),
    "canonical_correlations": ("f", "p"),
    "kernel_landmarks": ("f", "lm"),
    "kernel_gamma": ("f", ""),
    "kernel_centre": ("f", "l"),
    "bins_edges": ("f", "ke"),
    "bins_means": ("f", "kb"),
    "bins_lost": ("f", "k"),
    "moments_count": ("i", ""),
    "moments_origin": ("f", "m"),
    "moments_offset": ("f", "m"),
    "moments_scatter": ("f", "mm"),
    "moments_error": ("f", "m"),
    "moments_weights": ("f", "2"),
    "weighted_by": ("U", ""),
    "effective_rows": ("f", ""),
    "numbers": ("U", "*"),
    "top": ("i", "t"),
    "categories": ("U", "c"),
    "level_counts": ("i", "c"),
    "factors": ("f", "rm"),
    "selected": ("i", "k"),
    "residual_spectrum": ("f", "*"),
}


def write(model: Model, file: IO[bytes]) -> None:
    unused = {name for name in VERSION_2_OPTIONS if getattr(model.recipe, name) == getattr(Recipe, name)}
    options = {name: value for name, value in vars(model.recipe).items() if name not in {"given", *unused}}
    values = {**vars(model), **vars(model.preparation), **vars(model.provenance), "options": json.dumps(options)}
    for part in PARTS:
        if values[part] is not None:
            values.update({f"{part}_{name}": value for name, value in vars(values[part]).items()})
    if model.moments is not None:
        count, *sums = astuple(model.moments.mass)
        values |= {"moments_count": count, "moments_weights": None if model.recipe.weights is None else sums}
    if (coding := model.coding).top is not None:
        values |= {"numbers": coding.numbers, "top": coding.top}
    if coding.categories:
        values["categories"] = [category.name for category in coding.categories]
        values["level_counts"] = [len(category.levels) for category in coding.categories]
    plain = unused == VERSION_2_OPTIONS and all(options[name] in known for name, known in VERSION_1_VALUES.items())
    types = {"U": np.str_, "i": np.int64, "f": np.float64}
    arrays: dict[str, Any] = {
        name: np.asarray(values[name], types[kind], order="C")
        for name, (kind, _) in ARRAYS.items()
        if values.get(name) is not None
    }
    np.savez(file, format_version=1 if plain else 2, allow_pickle=False, **arrays)


def read(file: IO[bytes], name: str) -> Model:
    # A damaged archive can make zipfile, zlib and NumPy's header parser raise nearly anything.
    try:
        return _model(_arrays(file))
    except _NewerError as error:
        raise PcaError(
            f"{name} has format version {error}, newer than the {FORMAT_VERSION} that this pca reads.",
            "Upgrade pca-cli.",
        ) from None
    except Exception as error:
        reason = f"it has no {error} array" if isinstance(error, KeyError) else str(error).rstrip(".")[:100]
        raise PcaError(f"{name} is damaged or not a pca model: {reason}.", "Fit it again.") from error


class _NewerError(Exception):
    pass


def _arrays(file: IO[bytes]) -> dict[str, np.ndarray]:
    arrays = {}
    room = 32 * file.seek(0, os.SEEK_END)  # a model that someone has compressed still opens
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            if name not in ARRAYS and name != "format_version":
                continue
            with archive.open(member) as stream:
                np.lib.format.read_magic(stream)
                shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
                claimed = math.prod(shape) * max(dtype.itemsize, 1)
                room -= claimed
                if claimed > member.file_size or room < 0:
                    raise ValueError(f"its array {name} claims more than the file holds")
                stream.seek(0)
                arrays[name] = np.lib.format.read_array(stream, allow_pickle=False)
                stream.read(1)  # the checksum is compared at the end
            if name == "format_version" and arrays[name] > FORMAT_VERSION:
                raise _NewerError(arrays[name])
    if arrays.pop("format_version") not in range(1, FORMAT_VERSION + 1):
        raise ValueError("its format version is unknown")
    return arrays


def _model(arrays: dict[str, np.ndarray]) -> Model:
    lengths = {"2": 2, "3": 3}
    for name, array in arrays.items():
        kind, shape = ARRAYS[name]
        if array.dtype.kind != kind or array.ndim != len(shape) or (kind == "f" and not np.isfinite(array).all()):
            raise ValueError(f"its array {name} holds the wrong kind of values")
        for letter, length in zip(shape, array.shape, strict=True):
            if letter != "*" and (lengths.setdefault(letter, length) != length or not length):
                raise ValueError(f"its array {name} has the wrong shape")
    values: dict[str, Any] = {
        name: array.item() if not array.ndim else tuple(array.tolist()) if array.dtype.kind == "U" else array
        for name, array in arrays.items()
    }

    def build(kind: Any, prefix: str = "") -> Any:
        present = (field for field in fields(kind) if field.default is MISSING or prefix + field.name in values)
        return kind(**{field.name: values[prefix + field.name] for field in present})

    # Format 1 may lack these two.
    values.setdefault("rounding", np.full(len(values["mean"]), ROUNDING))
    values.setdefault("rank", int((values["spectrum"] > TRUSTED * values["spectrum"].max(initial=0)).sum()))
    values["recipe"] = Recipe.of(**json.loads(values["options"]))
    values["coding"] = _coding(values)
    if "moments_count" in values:
        count = values["moments_count"]
        values["moments_mass"] = Mass(count, *values.get("moments_weights", (count, count)))
    values["provenance"], values["preparation"] = build(Provenance), build(Preparation)
    for part, holder in PARTS.items():
        values[part] = build(holder, f"{part}_") if any(name.startswith(f"{part}_") for name in arrays) else None
    model: Model = build(Model)
    if not _consistent(model, lengths):
        raise ValueError("its arrays contradict each other")
    return model


def _coding(values: dict[str, Any]) -> Coding:
    """The last columns are the levels, as name=level."""
    names, categories = list(values["columns"]), list[Category]()
    for name, count in reversed(list(zip(values.get("categories", ()), values.get("level_counts", ()), strict=True))):
        levels = tuple(column.removeprefix(f"{name}=") for column in names[-count:])
        names, categories = names[:-count], [Category(name, levels), *categories]
    return Coding(values.get("numbers", names), values.get("top"), categories)


def _consistent(model: Model, lengths: dict[str, int]) -> bool:
    method, scale = model.method, model.preparation.scale
    return bool(
        (model.kernel is None) == (method.loadings is not None)
        and (model.kernel is not None or lengths["l"] == lengths["m"])
        and (model.covariances is None) == (model.recipe.method == "pca")
        and 2 * lengths.get("p", 0) == (lengths["k"] if method.paired else 0)
        and lengths.get("b") == model.recipe.bins
        and lengths.get("b", 1) == lengths.get("e", 0) + 1
        and model.column_variance.any()
        and (model.spectrum.any() or method.paired)
        and model.components.any(axis=1).all()
        and model.column_covariances.any(axis=1).all() | (model.kernel is not None)
        and len(set(model.columns)) == lengths["m"]
        and (model.moments is None or model.moments.mass.count == model.n_samples)
        and tuple(model.coding.columns) == model.columns
        and (model.selected is not None) == (model.residual_spectrum is not None) == method.selects
        and (model.selected is None or len(set(model.selected) & set(range(lengths["m"]))) == lengths["k"])
        and 1 < (model.effective_rows or 2) < model.n_samples + 1
        and min(model.n_samples - 1, model.total_variance, scale.min(), model.explained_variance.min()) > 0
        and min(model.column_variance.min(), model.spectrum.min(initial=0), model.discarded.min()) >= 0
    )
