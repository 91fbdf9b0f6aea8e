"""What people write in place of pca: peer.py LIBRARY TASK INPUT K OUTPUT.

Prints figures to compare with pca's. Each task imports only what it needs.
"""

import glob
import json
import sys
from functools import cache, partial

library, task, path, k, output = sys.argv[1:]
k = json.loads(k)
source = sys.stdin.buffer if path == "-" else path
separator = ";" if "-comma" in path else " " if "-spaces" in path else ","


def read(source):
    """The carried columns, and the measurements as an array."""
    import numpy as np

    suffix = path.rpartition(".")[2]
    if source == path and path.endswith("-parts"):
        if library != "polars":
            return None, np.vstack([read(part)[1] for part in sorted(glob.glob(f"{path}/*"))])
        source = f"{path}/*.csv"
    if suffix == "npy":
        return None, np.load(source)
    if suffix == "mtx":
        from scipy.io import mmread

        return None, mmread(source).tocsr().astype(float)
    if library == "polars":
        import polars as pl

        if reader := {"parquet": pl.read_parquet, "arrow": pl.read_ipc, "jsonl": pl.read_ndjson}.get(suffix):
            frame = reader(source)
        else:
            options = {"null_values": "NA"} if "-gaps" in path else {}
            options |= {"quote_char": None} if "-inches" in path else {}
            frame = pl.read_csv(source, separator=separator, decimal_comma=separator == ";", **options)
        if "embedding" in frame.columns:
            return frame.select("id"), frame["embedding"].to_numpy()
        return frame.select(pl.selectors.string()), frame.select(pl.selectors.numeric()).to_numpy()
    import pandas as pd

    excel = partial(pd.read_excel, engine="calamine")
    readers = {"parquet": pd.read_parquet, "arrow": pd.read_feather, "xlsx": excel, "ods": excel}
    readers |= {"dta": pd.read_stata, "sav": pd.read_spss, "xpt": pd.read_sas}
    readers |= {"jsonl": partial(pd.read_json, lines=True, engine="pyarrow")}
    if suffix in readers:
        frame = readers[suffix](source)
    elif suffix == "arff":
        from scipy.io.arff import loadarff

        frame = pd.DataFrame(loadarff(source)[0])
    else:
        engine = "pyarrow" if library == "pandas-arrow" else "c"
        frame = pd.read_csv(source, sep=separator, decimal="," if separator == ";" else ".", engine=engine)
    if "embedding" in frame.columns:
        return frame[["id"]], np.stack(frame["embedding"])
    return frame.select_dtypes(exclude="number"), frame.select_dtypes("number").to_numpy()


def write(carried, values, output=output):
    import numpy as np

    names = [f"PC{j + 1}" for j in range(values.shape[1])]
    suffix = output.rpartition(".")[2]
    if suffix == "npy":
        np.save(output, values)
    elif library == "polars":
        import polars as pl

        frame = pl.DataFrame([*carried, *pl.DataFrame(values, schema=names, orient="row")])
        {"parquet": frame.write_parquet, "jsonl": frame.write_ndjson, "csv": frame.write_csv}[suffix](output)
    else:
        import pandas as pd

        frame = pd.concat([carried, pd.DataFrame(values, columns=names)], axis=1)
        lines, text = partial(frame.to_json, orient="records", lines=True), partial(frame.to_csv, index=False)
        {"parquet": frame.to_parquet, "jsonl": lines, "csv": text}[suffix](output)


def kernel(values):
    from sklearn.decomposition import PCA, KernelPCA

    if task == "exact-kernel":
        return KernelPCA(k, kernel="rbf", gamma=0.0005).fit(values).eigenvalues_ / (len(values) - 1)
    from sklearn.kernel_approximation import Nystroem

    return PCA(k, copy=False).fit(Nystroem(gamma=0.0005, n_components=1000).fit_transform(values)).explained_variance_


def cca(values):
    import numpy as np
    from sklearn.cross_decomposition import CCA

    x, y = CCA(k).fit_transform(values[:, :25], values[:, 25:])
    return np.sort([np.corrcoef(a, b)[0, 1] for a, b in zip(x.T, y.T, strict=True)])[::-1]


def ica(values):
    import numpy as np
    from sklearn.decomposition import FastICA

    mixing = FastICA(k, whiten_solver="eigh", random_state=0).fit(values).mixing_
    return np.sort(np.square(mixing).sum(axis=0))[::-1] / values.var(axis=0).sum()


def pca(carried, values):
    import numpy as np
    from sklearn.decomposition import PCA

    if task == "drop":
        values = values[~np.isnan(values).any(axis=1)]
    if task == "mean":
        values = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
    if task == "scale":
        values = (values - values.mean(axis=0)) / values.std(axis=0)
    if task == "transpose":
        values = values.T
    model = PCA(k, copy=task == "outliers")  # which needs the values again
    if task in ("transform", "outliers", "bins", "plot"):
        scores = model.fit_transform(values)
    else:
        model.fit(values)
    if task == "varimax":
        from sklearn.decomposition._factor_analysis import _ortho_rotation

        loadings = model.components_.T * np.sqrt(model.explained_variance_ratio_)
        lengths = np.linalg.norm(loadings, axis=1)
        rotated = _ortho_rotation(loadings / lengths[:, None], tol=1e-12, max_iter=5000) * lengths
        return np.sort(np.square(rotated).sum(axis=1))[::-1]
    if task == "outliers":
        t2 = (scores**2 / model.explained_variance_).sum(axis=1)
        scores = np.column_stack([scores, t2, np.square(values - model.inverse_transform(scores)).sum(axis=1)])
    if task == "bins":
        edges = np.quantile(scores, np.arange(1, 16) / 16, axis=0)
        scores = np.column_stack([np.searchsorted(edges[:, j], scores[:, j]) for j in range(k)])
    if task == "plot":
        from matplotlib.figure import Figure

        figure = Figure()
        left, right = figure.subplots(1, 2)
        left.scatter(*scores[:, :2].T, s=2)
        right.bar(range(k), model.explained_variance_ratio_)
        figure.savefig(output)
    elif task in ("transform", "outliers", "bins"):
        write(carried, scores)
    return model.explained_variance_ratio_


@cache
def saved_model():
    """A saved estimator, as joblib would bring it back."""
    import numpy as np
    from sklearn.decomposition import PCA

    saved, model = np.load(f"{output}.npz"), PCA(k)
    model.mean_, model.components_ = saved["mean"], saved["components"]
    model.explained_variance_ = saved["explained_variance"]
    return model


def apply_saved(carried, values, output=output):
    import numpy as np

    model = saved_model()
    if task == "drift":
        centred = values - model.mean_
        return np.array([np.square(model.transform(values)).sum() / np.einsum("ij,ij->", centred, centred)])
    result = model.inverse_transform(values) if task == "inverse" else model.transform(values)
    write(carried, result, output)
    return result[0]


if task == "batch":
    for part in sorted(glob.glob(f"{path}/*")):
        figures = apply_saved(*read(part), f"{output}/{part.rpartition('/')[2]}")
elif task in ("apply", "inverse", "drift"):
    figures = apply_saved(*read(source))
elif method := {"kernel": kernel, "exact-kernel": kernel, "cca": cca, "ica": ica}.get(task):
    figures = method(read(source)[1])
else:
    figures = pca(*read(source))
print(json.dumps(figures.tolist()))
