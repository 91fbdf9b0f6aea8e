import numpy as np
import pytest
from oracle import correlated, frame, parse, save
from scipy import stats

from pca_cli.core.merging import total
from pca_cli.pipeline.data.sampling import Draw, Reservoir
from pca_cli.pipeline.run.store import Store, slab
from pca_cli.tables import arrays
from pca_cli.tables.block import Block


@pytest.fixture
def path():
    groups = np.repeat(["a", "b", "c", "d"], [555, 333, 105, 7])
    return save(frame(correlated(1000, 3)).assign(id=np.arange(1000), group=groups), "a.csv")


@pytest.mark.parametrize("stratified", [False, True])
def test_every_row_is_equally_likely(stratified):
    counts = np.zeros(60)
    for seed in range(600):
        reservoir = Reservoir(12, seed, Store(10**9, print))
        for rows in np.split(np.arange(60), 3):
            strata = arrays.strings([str(row // 15) for row in rows]) if stratified else None
            reservoir.add(Block(rows[:, None].astype(float), [], rows), strata)
        counts[slab(reservoir.result(), slice(None))[:, 0].astype(int)] += 1
    assert counts.sum() == 600 * 12
    assert stats.chisquare(counts).pvalue > 0.01


def test_memory_is_bounded_by_the_sample():
    reservoir, most = Reservoir(100, 0, Store(10**9, print)), 0
    for block in range(100):
        reservoir.add(Block(np.zeros((500, 1)), [], np.arange(500)), arrays.strings([str(block % 5)] * 500))
        most = max(most, reservoir.store.held // 16)  # a row is a value and its place
    assert most < 1500
    assert len(slab(reservoir.result(), slice(None))) == 100


def test_strata_get_their_largest_remainder_shares(pca, any_blocks, path):
    drawn = pca.frame(f"transform {path} -k 1 --sample 100 --stratify group")
    assert drawn.group.value_counts().to_dict() == {"a": 56, "b": 33, "c": 10, "d": 1}


@pytest.mark.parametrize("flags", ["--sample 50", "--sample 50 --stratify group"])
def test_the_same_rows_whatever_the_blocks_jobs_or_pipe(pca, scratch, block_cells, path, flags):
    drawn = pca.frame(f"transform {path} -k 1 {flags}").id
    assert len(drawn) == 50
    assert drawn.is_monotonic_increasing
    assert drawn.is_unique
    assert parse(pca.process(f"transform -k 1 {flags}", (scratch / path).read_bytes()).stdout.decode()).id.equals(drawn)
    block_cells(37)
    pca(f"fit {path} -o m.npz")
    assert pca.frame(f"transform m.npz {path} {flags} --jobs 3").id.equals(drawn)
    assert not pca.frame(f"transform m.npz {path} {flags} --seed 1").id.equals(drawn)


def test_a_model_fitted_on_a_sample_transforms_every_row(pca, path):
    assert pca.json(f"fit {path} --sample 50 -o m.npz")["rows"] == 50
    assert len(pca.frame(f"transform m.npz {path}")) == 1000
    assert pca.json(f"explain {path} --sample 5000")["rows"] == 1000


@pytest.mark.parametrize("known", [0, 9000])
def test_a_draw_is_even_and_does_not_depend_on_the_blocks(known):
    def drawn(blocks):
        pieces = np.array_split(np.arange(10_000), blocks)
        return total(Draw.of(200, 0, known, Block(rows[:, None] / 1, [], rows)) for rows in pieces).rows().places

    assert drawn(1).tolist() == drawn(77).tolist()
    for groups in (drawn(1) // 1000, drawn(1) % 10):
        assert len(groups) == 200
        assert np.abs(np.bincount(groups) - 20).max() < 8
