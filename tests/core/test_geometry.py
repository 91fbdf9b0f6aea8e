import numpy as np
import pytest
from oracle import EMBEDDINGS, correlated, save, svd
from scipy import stats
from scipy.spatial.distance import cdist


def test_random_points_empty_the_cube_and_lose_contrast(pca):
    levels = pca.json("curse --points 2000 --dims 1,2,3,64,1024")["dimensions"]
    for level in levels:
        assert level["expected"] == 2000 * 0.5 ** level["dimension"]
        assert abs(level["inside"] - level["expected"]) <= 4 * level["expected"] ** 0.5
    contrasts = [level["contrast"] for level in levels]
    assert contrasts == sorted(contrasts, reverse=True)
    assert contrasts[-1] < 0.2


def test_figures_equal_brute_force(pca):
    values = correlated(900, 10)
    report, expected = pca.json(f"curse {save(values, 'a.parquet')} --neighbours 5"), svd(values)
    assert [level["dimension"] for level in report["dimensions"]] == [1, 2, 4, 8, 10]
    truth = cdist(values, values).argsort(axis=1)[:, 1:6]
    for level in report["dimensions"]:
        scores = expected.scores[:, : level["dimension"]]
        distances = cdist(scores, scores)
        found, ordered = distances.argsort(axis=1)[:, 1:6], np.sort(distances, axis=1)
        assert level["recall"] == pytest.approx(np.mean([np.isin(a, b) for a, b in zip(found, truth, strict=True)]))
        assert level["hubness"] == pytest.approx(stats.skew(np.bincount(found.ravel(), minlength=900)))
        assert level["contrast"] == pytest.approx(np.median(ordered[:, -1] / ordered[:, 1] - 1), rel=1e-4)
        assert level["retained"] == pytest.approx(expected.ratios[: level["dimension"]].sum())


@pytest.mark.parametrize("copies", [1, 3])
def test_a_curved_sheet_has_its_intrinsic_dimension_despite_duplicates(pca, copies):
    rng = np.random.default_rng(0)
    sheet = np.sin(rng.uniform(size=(600, 4)) @ rng.normal(size=(4, 64)))
    report = pca.json(f"curse {save(np.tile(sheet, (copies, 1)), 'a.parquet')}")
    assert 3 < report["intrinsic_dimension"] < 5
    assert report["dimensions"][-1]["recall"] == 1
    assert all(0 < level["contrast"] < 1e5 for level in report["dimensions"])


def test_it_ends_in_a_sentence_and_takes_a_model(pca):
    assert pca(f"curse {EMBEDDINGS}").out.splitlines()[-1].startswith("8 of 48 dimensions keep 9")
    pca(f"fit {EMBEDDINGS} -k 3 -o m.npz")
    report = pca.json(f"curse m.npz {EMBEDDINGS} --sample 100")
    assert (report["rows"], [level["dimension"] for level in report["dimensions"]]) == (100, [1, 2, 3])


def test_too_few_rows_for_the_neighbours(pca):
    pca.fails(f"curse {save(correlated(8, 3), 'a.csv')}", "--neighbours")
