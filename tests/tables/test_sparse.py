"""Sparse matrices give the answers of the same table made dense."""

import gzip
import os

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import axes, ratios, save, svd, write
from scipy import io, sparse

import pca_cli


def counts(rows=120, columns=40, seed=0):
    """Three kinds of cell. One row and one column are empty, and one column is full."""
    rng = np.random.default_rng(seed)
    values = rng.poisson(rng.gamma(0.3, 1.5, (3, columns))[np.arange(rows) % 3]).astype(float)
    values[:, 2], values[:, 4], values[5] = 0, values[:, 4] + 500, 0
    return values


def genes(values):
    return [f"g{j}" for j in range(values.shape[1])]


def cells(values):
    return [f"c{i}" for i in range(len(values))]


def dense(values, path="dense.parquet"):
    return save(pd.DataFrame(values, columns=genes(values)), path)


def put_matrix(file, name, values, layout, old=False, **options):
    if layout == "dense":
        file.create_dataset(name, data=values, **options)
        return
    matrix, group = sparse.csr_array(values).asformat(layout), file.create_group(name)
    for part in ("data", "indices", "indptr"):
        group.create_dataset(part, data=getattr(matrix, part), **options)
    facts = {"h5sparse_format": layout, "h5sparse_shape": values.shape}
    group.attrs.update(facts if old else {"encoding-type": f"{layout}_matrix", "shape": values.shape})


def h5ad(values, layout="csr", version="0.8", path="t.h5ad", **options):
    """With the obs columns kind (one cell has none), depth, and in the newest layout a nullable age."""
    codes, depth, kinds = (np.arange(len(values)) % 3).astype(np.int8), values.sum(axis=1) + 1, ["B", "NK", "T"]
    codes[1] = -1
    with h5py.File(path, "w") as file:
        put_matrix(file, "X", values.astype(np.float32), layout, version == "0.6", **options)
        put_matrix(file, "layers/twice", 2 * values, layout, version == "0.6")
        if version == "0.6":
            file["obs"] = np.rec.fromarrays([np.array(cells(values), "S"), codes, depth], names="index,kind,depth")
            file["var"] = np.rec.fromarrays([np.array(genes(values), "S")], names="index")
            file["uns/kind_categories"] = np.array(kinds, "S")
            return path
        file["obs/_index"], file["var/symbol"], file["obs/depth"] = cells(values), genes(values), depth
        file["obs/kind" if version == "0.7" else "obs/kind/codes"] = codes
        file["obs/__categories/kind" if version == "0.7" else "obs/kind/categories"] = kinds
        file["obs/age/values"], file["obs/age/mask"] = np.arange(len(values)), np.arange(len(values)) == 2
        file["obs"].attrs.update({"_index": "_index", "column-order": ["kind", "depth", "age"]})
        file["var"].attrs.update({"_index": "symbol", "column-order": np.empty(0)})
    return path


def tenx_folder(values, path="sample", old=False):
    """The new layout has an antibody too."""
    os.makedirs(path)
    whole = values if old else np.column_stack([values, np.arange(len(values)) * 50])
    io.mmwrite(f"{path}/matrix.mtx", sparse.coo_array(whole.T.astype(int)))
    write(f"{path}/barcodes.tsv", "\n".join(cells(values)) + "\n")
    lines = [f"E{name}\t{name}" + "\tGene Expression" * (not old) for name in genes(values)]
    write(f"{path}/{'genes' if old else 'features'}.tsv", "\n".join(lines + ["A\tCD4\tAntibody Capture"] * (not old)))
    for name in os.listdir(path) * (not old):
        with open(f"{path}/{name}", "rb") as file:
            write(f"{path}/{name}.gz", gzip.compress(file.read()))
        os.remove(f"{path}/{name}")
    return path


def tenx_file(values, old=False):
    with h5py.File("t.h5", "w") as file:
        name = "GRCh38" if old else "matrix"
        put_matrix(file, name, values.astype(np.int32), "csr", compression="gzip", shuffle=True, chunks=(50,))
        file[f"{name}/shape"], file[f"{name}/barcodes"] = values.shape[::-1], np.array(cells(values), "S")
        file[f"{name}/{'gene_names' if old else 'features/name'}"] = np.array(genes(values), "S")
        if not old:
            file[f"{name}/features/feature_type"] = np.array(["Gene Expression"] * values.shape[1], "S")
    return "t.h5"


FILES = {
    "csr": h5ad,
    "gzip": lambda values: h5ad(values, compression="gzip"),
    "csc": lambda values: h5ad(values, "csc"),
    "dense": lambda values: h5ad(values, "dense"),
    "anndata 0.7": lambda values: h5ad(values, version="0.7"),
    "anndata 0.6": lambda values: h5ad(values, "csc", "0.6"),
    "10x": tenx_folder,
    "10x v2": lambda values: tenx_folder(values, old=True),
    "10x h5": tenx_file,
    "10x h5 v2": lambda values: tenx_file(values, old=True),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_layout_is_the_dense_table(pca, any_blocks, kind):
    values, options = counts(), "--normalize total --total 100 --log -k 3"
    path, report = FILES[kind](values), pca.json(f"fit {dense(values)} {options} -o dense.npz")
    found = pca.json(f"fit {path} {options} -o sparse.npz")
    assert found["columns"] == genes(values)
    assert_allclose(axes(found), axes(report), atol=1e-9)
    scores = pca.frame(f"transform dense.npz {path}")
    assert list(scores.iloc[:, 0]) == cells(values)
    assert not {"g0", "CD4"} & set(scores)
    assert_allclose(scores.iloc[:, -3:], pca.frame("transform sparse.npz dense.parquet"), atol=1e-9)
    pca.fails(f"fit dense.npz {path} -o m.npz", "counted twice")


@pytest.mark.parametrize(
    "options",
    [
        "--scale",
        "--normalize l2 --pareto",
        "--normalize hellinger --top 12",
        "--normalize clr",
        "--log --pseudocount 0.5 --whiten",
        "--missing mean --sample 60",
        "--method select --log",
        "--method ica --log --bins 4",
        "--method kernel --log",
        "-c g3:g20 --outliers",
    ],
)
@pytest.mark.parametrize("shape", [(120, 40), (30, 90)])
def test_options_give_the_dense_answer(pca, block_cells, shape, options):
    values = counts(*shape)
    block_cells(600)
    found, right = (pca.frame(f"transform {path} -k 2 {options}") for path in (h5ad(values), dense(values)))
    shared = [name for name in right if name in found]
    assert len(shared) >= 2
    pd.testing.assert_frame_equal(found[shared], right[shared], atol=1e-6, check_dtype=False)


@pytest.mark.parametrize("shape, options", [((2100, 4100), {"log": True}), ((2300, 2050), {"scale": True})])
def test_a_large_matrix_is_centred_implicitly(shape, options):
    rng = np.random.default_rng(0)
    rates = np.full((4, shape[1]), 0.01)
    rates[:, :200] = rng.gamma(0.5, 2, (4, 200))
    values = rng.poisson(rates[rng.integers(4, size=shape[0])]).astype(float)
    values[:, 7] = 1e5 + rng.normal(size=shape[0])
    model, right = (
        pca_cli.fit(sparse.csc_array(values), components=3, **options),
        pca_cli.fit(values, components=3, **options),
    )
    assert len(model.variance) < 100
    assert_allclose(model.variance.variance[:3], right.variance.variance[:3], rtol=1e-8)
    assert_allclose(model.project(sparse.coo_array(values[:50])), right.project(values[:50]), atol=1e-6)


@pytest.mark.parametrize("version", ["0.6", "0.7", "0.8"])
def test_obs_is_carried_and_can_be_used(pca, version):
    values = counts()
    path = h5ad(values, version=version)
    scores = pca.frame(f"transform {path} -k 2 --log --sample 30 --stratify kind")
    assert list(scores.kind.value_counts()) == [10, 10, 10]
    assert pca.json(f"explain {path} --log")["groups"]["kind"]["PC1"] > 0.7
    assert pca.frame(f"transform {path} -k 1").kind.isna().tolist()[:3] == [False, True, False]
    table = pd.DataFrame(values, columns=genes(values)).assign(depth=values.sum(axis=1) + 1)
    for options in ("--weights depth", "--include depth"):
        found, right = (pca.json(f"fit {each} {options} -o m.npz") for each in (path, save(table, "t.csv")))
        assert_allclose(ratios(found), ratios(right), atol=1e-12)
    assert "kind=NK" in pca.json(f"explain {path} --categories kind --top 5")["columns"]


def test_a_layer_in_place_of_x(pca):
    path = h5ad(counts())
    assert pca.json(f"explain {path} --layer twice")["total_variance"] == pytest.approx(
        4 * pca.json(f"explain {path}")["total_variance"]
    )
    pca.fails(f"explain {path} --layer raw", "no layer raw", "twice")
    pca.fails(f"explain {dense(counts())} --layer raw", "AnnData", status=2)


def test_drift_and_curse(pca):
    values = counts(300)
    pca(f"fit {h5ad(values)} --log -k 2 -o m.npz")
    for line in ("explain m.npz {}", "curse {} --log"):
        found, right = (pca.json(line.format(path)) for path in ("t.h5ad", dense(values)))
        if "on_input" in found:
            assert found["on_input"]["flagged"] == right["on_input"]["flagged"]
        else:
            assert [level["recall"] for level in found["dimensions"]] == pytest.approx(
                [level["recall"] for level in right["dimensions"]]
            )


def test_a_bare_matrix_is_as_stored(pca):
    values = counts(30, 30)
    shuffled = sparse.coo_array(values)
    order = np.random.default_rng(0).permutation(shuffled.nnz)
    entries = "".join(
        f"  {i + 1}\t{j + 1}  {x / 2}\r\n"
        for i, j, x in zip(*(each[order] for each in (*shuffled.coords, shuffled.data)), strict=True)
    )
    write(
        "odd.mtx",
        f"%%MatrixMarket matrix coordinate real general\n% twice each\n\n30 30 {2 * shuffled.nnz}\n{entries * 2}",
    )
    io.mmwrite("array.mtx", values)
    io.mmwrite("symmetric.mtx", sparse.coo_array(values + values.T), symmetry="symmetric")
    io.mmwrite("triangle.mtx", values + values.T, symmetry="symmetric")
    io.mmwrite("pattern.mtx", shuffled, field="pattern")
    for line, right in [
        ("odd.mtx", values),
        ("array.mtx", values),
        ("array.mtx --transpose", values.T),
        ("symmetric.mtx", values + values.T),
        ("triangle.mtx", values + values.T),
        ("pattern.mtx", values > 0),
    ]:
        assert_allclose(ratios(pca.json(f"explain {line}"))[:5], svd(right).ratios[:5], atol=1e-12)
    with open("odd.mtx", "rb") as file:
        assert pca.process("transform -k 1", file.read()).stdout.count(b"\n") == 31


def test_folders_of_10x_folders(pca):
    for seed, name in enumerate(("a", "b")):
        tenx_folder(counts(seed=seed), f"runs/{name}")
    assert pca.json("fit runs -k 2 -o m.npz")["rows"] == 240
    pca("transform m.npz runs --output-dir out")
    pca("transform m.npz runs/a/ --output-dir one")
    assert (sorted(os.listdir("out")), os.listdir("one")) == (["a.csv", "b.csv"], ["a.csv"])
    assert "name its folder" in pca.json("explain runs/a/matrix.mtx.gz")["cautions"][0]
    pca.fails("fit runs runs/a -o m.npz", "counted twice")


@pytest.mark.parametrize(
    "body, words",
    [
        ("3 3 2\n1 1 1\n4 1 1\n", "outside the matrix"),
        ("3 3 2\n1 1 1\n0 1 1\n", "outside the matrix"),
        ("3 3 3\n1 1 1\n2 2 1\n", "header says 3"),
        ("3 3 2\n1 1 1\n2 x 1\n", "damaged"),
        ("3 3 2\n1 1 1\n2 2 nan\n", 'row 2, column "V2"'),
        ("1000000000000 3 1\n1 1 1\n", "claims"),
        ("3 1000000000000 1\n1 1 1\n", "limit"),
        ("3 3 1000000000000\n1 1 1\n", "claims"),
        ("three by three\n", "Matrix Market"),
    ],
)
def test_a_malformed_matrix_market_file(pca, body, words):
    pca.fails(
        f"explain {write('t.mtx', '%%MatrixMarket matrix coordinate real general' + chr(10) + body)}", "t.mtx", words
    )


def changed(file, name, value):
    del file[name]
    file[name] = value


def virtual(file):
    layout = h5py.VirtualLayout(file["X/data"].shape, np.float32)
    layout[:] = h5py.VirtualSource("other.h5ad", "X/data", file["X/data"].shape)
    del file["X/data"]
    file.create_virtual_dataset("X/data", layout)


def hollow(file):
    del file["X"]
    file.create_dataset("X", (10**9, 1000), np.float32, chunks=(100, 100))


DAMAGE = {
    "damaged": lambda file: changed(file, "X/indices", file["X/indices"][:] + 30),
    "is damaged": lambda file: changed(file, "X/indices", file["X/indices"][:] - 1),
    "out of order": lambda file: changed(file, "X/indptr", file["X/indptr"][:][::-1]),
    "do not fit": lambda file: file["X"].attrs.update(shape=(100, 40)),
    "claims 1,000,000,000,000 rows": lambda file: file["X"].attrs.update(shape=(10**12, 40)),
    "claims more": hollow,
    "lacks X/data": lambda file: file.pop("X/data"),
    "has no X": lambda file: file.pop("X"),
    "lacks var": lambda file: file.pop("var"),
    "neither AnnData": lambda file: file.pop("obs"),
    "one value for each row": lambda file: changed(file, "obs/depth", np.ones(7)),
    "39 names": lambda file: changed(file, "var/symbol", [f"g{j}" for j in range(39)]),
    "a link": lambda file: changed(file, "X", h5py.ExternalLink("other.h5ad", "X")),
    "other files": virtual,
}


@pytest.mark.parametrize("words", DAMAGE)
@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_a_malformed_anndata_file(pca, words, layout):
    h5ad(counts(), path="other.h5ad")
    with h5py.File(h5ad(counts(40, 40) if words == "damaged" else counts(), layout), "r+") as file:
        DAMAGE[words](file)
    either = {"damaged": "t.h5ad", "is damaged": "t.h5ad", "do not fit": "t.h5ad"} if layout == "csc" else {}
    pca.fails("transform t.h5ad -k 2", either.get(words, words))


def test_a_cut_off_file_and_a_negative_count(pca):
    values = counts()
    with open(h5ad(values), "rb") as file:
        pca.fails(f"explain {write('cut.h5ad', file.read()[:9000])}", "cut.h5ad")
    values[7, 9] = -3
    pca.fails(f"explain {h5ad(values)} --log", 't.h5ad, row 8, column "g9"', "-3")


def test_many_equal_variances_are_all_found():
    """Thirty columns of a balanced design tie, above thousands of weaker ones."""
    rows = np.arange(6200)
    design = sparse.csr_array((np.ones(6200), (rows, rows % 31)))
    weaker = sparse.csr_array((0.1 + rows / 1e5, (rows, rows % 4100)))
    model = pca_cli.fit(sparse.hstack([design, 1e-4 * weaker]), components=25)
    assert_allclose(model.variance.variance[:25], 200 / 6199, rtol=1e-6)


def test_a_column_called_index_and_another_byte_order(pca):
    with h5py.File(h5ad(values := counts()), "r+") as file:
        file["obs/index"], file["var/index"] = np.arange(120, dtype=">i4"), np.arange(40)
        file["obs"].attrs["column-order"] = file["var"].attrs["column-order"] = ["index"]
    scores = pca.frame("transform t.h5ad -k 1")
    assert (list(scores.obs_names), list(scores["index"])) == (cells(values), list(range(120)))
    assert pca.json("explain t.h5ad")["columns"] == genes(values)
