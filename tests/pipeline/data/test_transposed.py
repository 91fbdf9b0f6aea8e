"""A table of counts with genes in rows, and its sample sheet."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import save, svd, write

FLAGS = "--transpose -x chromosome,length"


@pytest.fixture
def counts():
    counts = np.random.default_rng(0).poisson(50, (40, 6))
    counts[:10, 3:] *= 5
    genes = pd.DataFrame({"gene": [f"g{i}" for i in range(40)], "chromosome": "X", "length": np.arange(40) + 100})
    save(pd.concat([genes, pd.DataFrame(counts, columns=list("abcdef"))], axis=1), "counts.csv")
    return counts


def test_samples_become_rows(pca, any_blocks, counts):
    outcome = pca(f"fit counts.csv {FLAGS} --log -k 2 -o m.npz")
    assert "samples: a, b, c, d, e, f" in outcome.err
    assert pca.json("explain m.npz")["columns"] == [f"g{i}" for i in range(40)]
    scores = pca.frame(f"transform m.npz counts.csv {FLAGS}", index_col="sample")
    assert list(scores.index) == list("abcdef")
    assert_allclose(scores, svd(np.log1p(counts.T)).scores[:, :2], atol=1e-12)


def test_a_sample_sheet_shows_the_batch_effect(pca, counts):
    write(
        "sheet.csv", "name;batch;dose\nf;late;01\ne;late;02\nd;late;03\nc;early;01\nb;early;02\na;early;03\nz;none;04\n"
    )
    assert pca.json(f"explain counts.csv {FLAGS} --log --annotate sheet.csv")["groups"]["batch"]["PC1"] > 0.99
    scores = pca.frame(f"transform counts.csv {FLAGS} -k 1 --annotate sheet.csv", dtype=str)
    assert scores.iloc[0, :3].tolist() == ["a", "early", "03"]


@pytest.mark.parametrize("keys, words", [("abcde", 'no row for "f"'), ("abcdefb", '"b" more than once')])
def test_a_sheet_must_match_one_to_one(pca, counts, keys, words):
    write("sheet.csv", "name,batch\n" + "".join(f"{key},x\n" for key in keys))
    pca.fails(f"explain counts.csv {FLAGS} --annotate sheet.csv", words)


def test_a_sheet_can_be_parquet(pca, counts):
    save(pd.DataFrame({"name": list("fedcba"), "dose": np.arange(6) / 2}), "sheet.parquet")
    scores = pca.frame(f"transform counts.csv {FLAGS} -k 1 --annotate sheet.parquet")
    assert scores.dose.tolist() == [2.5, 2, 1.5, 1, 0.5, 0]
