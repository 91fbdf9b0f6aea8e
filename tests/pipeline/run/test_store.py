"""--memory changes where the rows wait, and nothing else."""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import correlated, frame, parse, save

from pca_cli.pipeline.run.store import Store
from pca_cli.tables.block import Block


@pytest.mark.parametrize(
    "shape, flags, note",
    [
        ((3000, 8), "", "read again"),
        ((3000, 8), "--bins 5", "read again"),
        ((600, 8), "--method kernel --landmarks 50", "read again"),
        ((40, 300), "", "temporary file"),
        ((200, 300), "--scale", "temporary file"),
        ((900, 12), "--transpose", "temporary file"),
    ],
)
def test_a_small_budget_gives_the_same_scores(pca, shape, flags, note):
    path = save(frame(correlated(*shape)).assign(name=[f"r{i}" for i in range(shape[0])]), "a.csv")
    roomy, tight = (pca(f"transform {path} -k 3 {flags} --memory {size}") for size in ("1GB", "20KB"))
    assert note in tight.err
    assert note not in roomy.err
    roomy, tight = parse(roomy.out), parse(tight.out)
    assert roomy.iloc[:, 0].equals(tight.iloc[:, 0])
    assert_allclose(tight.iloc[:, 1:], roomy.iloc[:, 1:], atol=1e-9)


def test_a_pipe_spills_and_leaves_nothing_behind(pca, scratch):
    (scratch / "tmp").mkdir()
    path = save(correlated(3000, 8), "a.csv")
    environment = {**os.environ, "TMPDIR": str(scratch / "tmp")}
    piped = pca.process("transform -k 2 --memory 20KB", (scratch / path).read_bytes(), env=environment)
    assert b"temporary file" in piped.stderr
    assert_allclose(parse(piped.stdout.decode()), pca.frame(f"transform {path} -k 2"), atol=1e-12)
    assert not list((scratch / "tmp").iterdir())


def test_a_matrix_that_cannot_fit_is_refused_with_its_size(pca):
    path = save(np.random.default_rng(0).normal(size=(3, 6000)), "a.csv")
    pca.fails(f"explain {path} --method cca --against 1:10 --memory 100MB", "6,000 × 6,000", "1.44GB", "--memory")


def test_the_store_holds_to_its_budget_as_it_shrinks():
    store = Store(2000, lambda note: None)
    arrays = [np.full((10, 10), i, float, order="CF"[i % 2]) + np.arange(10) for i in range(4)]
    kept = [store.keep(Block(array, [], np.empty(0))) for array in arrays]
    assert store.held == 1600
    store.shrink(1000)
    assert store.held == 800
    assert all(np.array_equal(each.get().values, array) for each, array in zip(kept, arrays, strict=True))
    del kept
    assert store.held == 0
