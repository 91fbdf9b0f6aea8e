"""An estimator that stands in for scikit-learn's PCA."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np

from pca_cli import api
from pca_cli.core import model as core
from pca_cli.core.coding import unnamed
from pca_cli.core.errors import PcaError, RankError
from pca_cli.core.recipe import Recipe
from pca_cli.core.solvers.spectrum import EPSILON
from pca_cli.core.verdicts.drift import with_sample
from pca_cli.keywords import Columns, Policy
from pca_cli.pipeline import arrays

try:
    from sklearn import decomposition
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_array, validate_data
except ImportError as error:
    raise ImportError("pca_cli.sklearn needs scikit-learn. Run: pip install scikit-learn") from error

_OPTIONS = ("whiten", "scale", "pareto", "normalize", "total", "log", "pseudocount", "top", "missing", "max_missing",
    "categories", "weights", "unit", "method", "against", "gamma", "landmarks", "bins", "sample", "seed")  # fmt: skip


class PCA(decomposition.PCA):  # type: ignore[misc]
    """Exact principal components. `n_components` is a count, a share, "auto" or None for all.

    The options from `scale` on are those of `pca_cli.fit`. Those that choose or tune scikit-learn's solvers are taken,
    and change nothing. `model_` is the `pca_cli.Model`, which the command line can use once it is saved.
    """

    _bare: api.Model
    _sample: np.ndarray | None = None
    _summary: arrays.Summary | None = None
    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        n_components: float | Literal["auto", "mle"] | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        scale: bool = False,
        pareto: bool = False,
        normalize: str | None = None,
        total: float | None = None,
        log: bool = False,
        pseudocount: float | None = None,
        top: int | None = None,
        missing: Policy = None,
        max_missing: float | None = None,
        categories: Columns = None,
        weights: str | None = None,
        unit: bool = False,
        method: str | None = None,
        against: Columns = None,
        gamma: float | None = None,
        landmarks: int | None = None,
        bins: int | None = None,
        sample: int | None = None,
        seed: int | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name not in ("self", "__class__")})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self.missing not in (None, "error")
        tags.array_api_support = False
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_bare")

    def __getstate__(self) -> Any:
        if self.__sklearn_is_fitted__():
            _ = self.model_  # so that no row is pickled
        return super().__getstate__()

    @property
    def model_(self) -> api.Model:
        """Measuring the sample for the drift report is a third of a small fit, so it waits until now."""
        if (model := self._fitted) and self._sample is not None:
            self._bare, self._sample = api.Model(with_sample(model, self._sample)), None
        return self._bare

    def fit(self, X: Any, y: Any = None) -> Self:
        values = self._checked(X, reset=True)
        if values.shape[0] < 2:
            raise ValueError("a fit needs 2 rows, and there is only 1 sample")
        with _as_value_errors():
            options, self._summary, self._sample = self._options(min(values.shape)), None, None
            recipe = Recipe.of(**options)
            recipe.check_method()
            self._steps = _row_steps(recipe)

            def fitted(recipe: Recipe) -> core.Model:
                if isinstance(values, np.ndarray) and arrays.is_simple(recipe):
                    model, self._summary, self._sample = arrays.fit_array(values, self._names, recipe)
                    return model
                cut: dict[str, Any] = {"components": recipe.components, "missing": self.missing or "error"}
                return api.fit(self._named(values), columns=":", **options | cut)._model

            self._adopt(fitted, recipe, min(values.shape))
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """The result is that of `fit` on all the rows so far. It can be used from the second row on."""
        first = not (self.__sklearn_is_fitted__() or self._summary)
        values = self._checked(X, reset=first)
        with _as_value_errors():
            recipe = Recipe.of(**self._options(values.shape[1]))
            recipe.check_method()
            if not arrays.is_simple(recipe) or not (first or self._summary):
                raise ValueError("more rows cannot be added exactly, with these options or after a fit on a wide table")
            values = values if isinstance(values, np.ndarray) else values.toarray()
            if not first and self._steps != _row_steps(recipe):
                raise ValueError("the options that prepare the rows have changed since the last batch")
            self._summary = summary = arrays.added(self._summary, values, recipe)
            self._steps, self._sample = _row_steps(recipe), None
            if summary is not None and summary.completed().scatter.any():
                most = min(summary.mass.count, values.shape[1])
                self._adopt(lambda cut: arrays.fit_summary(summary, self._names, values, cut), recipe, most)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X).transform(X)

    def transform(self, X: Any) -> Any:
        model, values = self._current, self._checked(X, reset=False)
        with _as_value_errors():
            if isinstance(values, np.ndarray) and len(model.coding.numbers) == values.shape[1]:
                scores = api.Model(model).project(values)
                if not np.isfinite(scores[:, 0] if model.is_affine and model.selected is None else values).all():
                    check_array(values, ensure_all_finite=True if self.missing in (None, "error") else "allow-nan")
            else:
                made = api.Model(model).transform(self._named(values), missing=self.missing or "error")
                scores = np.column_stack([np.asarray(made[name]) for name in model.score_names()])
        return scores.astype(np.float32) if getattr(values, "dtype", None) == np.float32 and not self.bins else scores

    def inverse_transform(self, X: Any) -> Any:
        model, scores = self._current, check_array(X, ensure_all_finite=False, dtype=[np.float64, np.float32])
        if scores.shape[1] != self.n_components_:
            raise ValueError(f"X has {scores.shape[1]} columns, and there are {self.n_components_} components")
        with _as_value_errors():
            if model.coding.categories or model.method.loadings is None or self.unit:
                return api.Model(model).inverse_transform(scores).to_numpy()
            return model.reconstruct(scores.astype(np.float64)).astype(scores.dtype, copy=False)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """pca0, pca1, …, or with method="select" the columns' own names."""
        names = super().get_feature_names_out(input_features)
        return np.array(self._fitted.score_names(), object) if self.method == "select" else names

    @property
    def _fitted(self) -> core.Model:
        if not hasattr(self, "_bare"):
            raise NotFittedError("this PCA has not been fitted, or not yet on two rows that differ")
        return self._bare._model

    @property
    def _current(self) -> core.Model:
        """With the attributes as they stand, since people flip a component's sign there."""
        model = self._fitted
        variance = self.explained_variance_
        recipe = model.recipe if model.recipe.whiten == self.whiten else replace(model.recipe, whiten=bool(self.whiten))
        preparation = replace(model.preparation, recipe=recipe, mean=self.mean_)
        variance = variance if variance[-1] else np.maximum(variance, EPSILON * variance[0])
        return replace(model, preparation=preparation, components=self.components_, explained_variance=variance)

    @property
    def _names(self) -> Sequence[str]:
        names = getattr(self, "feature_names_in_", None)
        return unnamed(self.n_features_in_) if names is None else names.tolist()

    def _named(self, values: Any) -> Any:
        """So that options can name the columns of a frame."""
        if not (isinstance(values, np.ndarray) and hasattr(self, "feature_names_in_")):
            return values
        import pandas as pd

        return pd.DataFrame(values, columns=list(self._names), copy=False)

    def _options(self, most: int) -> dict[str, Any]:
        k, options = self.n_components, {name: getattr(self, name) for name in _OPTIONS}
        if isinstance(k, Integral) and int(k) > most and not (self.categories or self.method == "kernel"):
            raise ValueError(f"n_components={k} must be at most {most}, the smaller of the rows and the columns")
        if isinstance(k, Real) and not isinstance(k, Integral):
            return options | {"variance": k}
        return options | {"components": "all" if k is None else "auto" if k == "mle" else k}

    def _checked(self, X: Any, reset: bool) -> Any:
        """Numbers as an array. scikit-learn's own checks take longer than a small fit, so plain input skips them."""
        names, known = getattr(X, "columns", None), None if reset else getattr(self, "feature_names_in_", None)
        names = names.tolist() if names is not None and hasattr(names, "tolist") else names
        if self.categories is not None or self.weights is not None:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        values = X.to_numpy() if hasattr(X, "to_numpy") and names and set(map(type, names)) == {str} else X
        plain = type(values) is np.ndarray and values.ndim == 2 and values.size and values.dtype.char in "df"
        if plain and reset and len(set(names or ())) == len(names or ()):
            self.n_features_in_ = values.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            self.__dict__.update({"feature_names_in_": np.array(names, object)} if names else {})
            return values
        known = None if known is None else known.tolist()
        if plain and not reset and values.shape[1] == self.n_features_in_ and names == known:
            return values
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=False
        )

    def _adopt(self, fitted: Callable[[Recipe], core.Model], recipe: Recipe, most: int) -> None:
        """Beyond the rank, plain PCA is given axes of no variance, as scikit-learn gives them."""
        try:
            model = fitted(recipe)
        except RankError:
            model = fitted(replace(recipe, components="all"))
        k = len(model.components)
        pads = model.recipe.method == "pca" and model.coding.columns == self._names and not (self.bins or self.unit)
        asked = most if recipe.components == "all" else recipe.components
        wanted = min(asked, most) if isinstance(asked, int) else k
        self.components_, self.explained_variance_ = model.components, model.explained_variance
        if pads and wanted > k:
            others = np.random.default_rng(0).standard_normal((len(model.columns), wanted - k))
            spare = np.linalg.qr(np.hstack([model.components.T, others]))[0][:, k:].T
            self.components_ = np.vstack([model.components, spare])
            self.explained_variance_ = np.pad(model.explained_variance, (0, wanted - k))
        self._bare, self.mean_, self.n_samples_ = api.Model(model), model.preparation.mean, model.n_samples
        self.n_components_ = len(self.components_)
        self.explained_variance_ratio_ = self.explained_variance_ / model.total_variance
        self.singular_values_ = np.sqrt(self.explained_variance_ * (model.n_samples - 1))
        self.noise_variance_ = float(model.discarded[0] / (most - k)) if self.n_components_ < most else 0.0


def _row_steps(recipe: Recipe) -> tuple[Any, ...]:
    return recipe.normalize, recipe.total, recipe.log, recipe.pseudocount, recipe.missing


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except PcaError as error:
        raise InputError(error.message, error.hint) from None


class InputError(PcaError, ValueError):
    """Bad data or options, as both libraries' callers catch them."""
