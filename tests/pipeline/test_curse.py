import numpy as np
import pytest
from oracle import EMBEDDINGS, WINE, correlated, save, svd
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


def true_recall(before, after, queries):
    found = (cdist(space[:queries], space).argsort(axis=1)[:, 1:11] for space in (before, after))
    return np.mean([np.isin(a, b) for a, b in zip(*found, strict=True)])


@pytest.mark.parametrize("dtype, memory", [(np.float64, "1GB"), (np.float32, "2MB")])
def test_recall_is_that_of_the_whole_table(pca, dtype, memory):
    values = (np.random.default_rng(0).normal(size=(20_000, 24)) * np.linspace(2, 0.5, 24) + 50).astype(dtype)
    report, scores = pca.json(f"curse {save(values, 'a.parquet')} --dims 8,16,24 --memory {memory}"), svd(values).scores
    assert (report["rows"], report["queries"]) == (20_000, 500)
    for level in report["dimensions"]:
        truth = true_recall(values, scores[:, : level["dimension"]], 700)
        assert abs(level["recall"] - truth) <= 4 * level["recall_error"] < 0.03
    sampled = pca.json("curse a.parquet --dims 8 --sample 1000")
    assert sampled["dimensions"][0]["recall"] > report["dimensions"][0]["recall"] + 0.05
    assert sampled["dimensions"][0]["retained"] == pytest.approx(report["dimensions"][0]["retained"])
    assert "flatters" in pca("curse a.parquet --sample 1000").out
    assert "flatters" not in pca("curse a.parquet --dims 8").out


def test_unit_measures_a_cosine_search(pca):
    values = correlated(400, 10) + 0.5
    (level,) = pca.json(f"curse {save(values, 'a.csv')} --unit --dims 4")["dimensions"]
    spaces = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (values, svd(values).scores[:, :4]))
    assert level["recall"] == pytest.approx(true_recall(*spaces, 400))


@pytest.mark.parametrize("share", [0, 0.02, 0.2])
def test_near_duplicates_leave_the_intrinsic_dimension_alone(pca, share):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1600, 10)) @ np.linalg.qr(rng.normal(size=(30, 10)))[0].T
    twins = values[: int(1600 * share)]
    path = save(np.vstack([values, twins + 1e-4 * rng.normal(size=twins.shape)]), "a.parquet")
    assert 9 < pca.json(f"curse {path} --dims 2")["intrinsic_dimension"] < 11


def test_a_dominant_column_gets_its_caution(pca):
    assert 'caution: "proline" holds' in pca(f"curse {WINE}").err


def test_a_pipe_gives_what_the_file_gives(pca, scratch):
    path = save(correlated(3000, 6), "a.csv")
    assert pca.process("curse -", (scratch / path).read_bytes()).stdout.decode() == pca(f"curse {path}").out


def test_the_verdict_takes_no_more_dimensions_for_a_chance_gain(pca):
    recalls = {each["dimension"]: each["recall"] for each in pca.json(f"curse {EMBEDDINGS} --unit")["dimensions"]}
    assert recalls[8] < max(recalls.values()) < min(recalls[8] + 0.01, 0.95)
    assert pca(f"curse {EMBEDDINGS} --unit").out.splitlines()[-1].startswith("8 of 48 dimensions")
