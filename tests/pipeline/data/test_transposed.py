"""A table of counts with genes in rows, and its sample sheet."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import parse, save, svd, write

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


def test_x_leaves_out_rows_by_their_labels_too(pca, counts):
    assert pca.json(f"explain counts.csv {FLAGS},g0,g3*")["columns"] == [f"g{i}" for i in range(1, 30) if i != 3]
    pca.fails(f"explain counts.csv {FLAGS},nothing", "no column or row")


@pytest.mark.parametrize("tool", ["htseq", "star"])
def test_a_folder_of_count_files(pca, scratch, counts, tool):
    (scratch / "in").mkdir()
    for name, column in zip("abcdef", counts.T, strict=True):
        if tool == "htseq":
            genes = "".join(f"g{i}\t{count}\n" for i, count in enumerate(column))
            write(f"in/{name}.txt", genes + "__no_feature\t99999\n__ambiguous\t5\n")
        else:
            genes = "".join(f"g{i}\t{2 * count}\t{count}\t1\n" for i, count in enumerate(column))
            write(f"in/{name}_ReadsPerGene.out.tab", "N_unmapped\t9\t9\t9\nN_noFeature\t70\t90\t8000\n" + genes)
    if tool == "star":
        pca.fails("explain in --transpose", "-c 2", "-c 3", "-c 4")
    outcome = pca(f"transform in --transpose -k 2 {'-c 3' * (tool == 'star')}")
    assert "left out the counters" in outcome.err
    scores = parse(outcome.out, index_col="sample")
    assert list(scores.index) == list("abcdef")
    assert_allclose(scores, svd(counts.T).scores[:, :2], atol=1e-9)


@pytest.mark.parametrize("spell", ["X{}h.mock".format, "/data/run 1/{}h-mock.sorted.bam".format])
def test_the_sheets_matching_column_is_found_however_it_is_spelled(pca, counts, spell):
    save(pd.DataFrame(counts, columns=list(map(spell, range(6)))).rename_axis("gene").reset_index(), "a.csv")
    save(pd.DataFrame({"sample": list("uvwxyz"), "library": [f"{i}h-mock" for i in range(5, -1, -1)]}), "sheet.csv")
    scores = pca.frame("transform a.csv --transpose -k 1 --annotate sheet.csv")
    assert (list(scores), scores["sample.1"].tolist()) == (["sample", "sample.1", "PC1"], list("zyxwvu"))


def test_a_sheet_as_r_writes_it(pca, counts):
    write("sheet.txt", '"batch"\t"kind"\n' + "".join(f'"{key}"\t"b{key}"\t"x"\n' for key in "abcdef"))
    assert pca.frame(f"transform counts.csv {FLAGS} -k 1 --annotate sheet.txt").batch[1] == "bb"
