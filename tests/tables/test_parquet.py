import datetime
import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from oracle import correlated, ratios, svd, write

from pca_cli.tables import stripes

VALUES = np.random.default_rng(0).integers(0, 100, (6, 5))


def store(**columns):
    pq.write_table(pa.table(columns), "a.parquet")
    return "a.parquet"


def test_every_kind_of_number_is_measured_and_the_rest_keeps_its_type(pca, any_blocks):
    kinds = [pa.int8(), pa.uint64(), pa.float16(), pa.float32()]
    measured = {str(kind): pa.array(column).cast(kind) for kind, column in zip(kinds, VALUES.T, strict=False)}
    measured["decimal"] = pa.array([decimal.Decimal(int(value)) for value in VALUES[:, 4]])
    carried = {
        "id": pa.array([2**63 - 1, None, 3, 4, 5, 6]),
        "day": pa.array([datetime.date(2024, 1, 5)] * 6),
        "kind": pa.array(list("aabbcc")).dictionary_encode(),
        "flag": pa.array([True, False] * 3),
        "raw": pa.array([b"\xff"] * 6),
        "point": pa.array([{"x": 1}] * 6),
        "ragged": pa.array([[1], [1, 2]] * 3),
    }
    path = store(**measured, **carried)
    assert_allclose(ratios(pca.json(f"explain {path}")), svd(VALUES).ratios)
    pca(f"transform {path} -k 1 -o out.parquet")
    assert pq.read_table("out.parquet", columns=list(carried)).to_pydict() == pa.table(carried).to_pydict()
    assert pq.read_schema("out.parquet").types[:-1] == pq.read_schema(path).types[5:]
    first = pca(f"transform {path} -k 1").out.splitlines()[1]
    assert first.startswith('9223372036854775807,2024-01-05,a,true,/w==,"{""x"": 1}",[1],')


@pytest.mark.parametrize("kind", [pa.list_(pa.float64()), pa.large_list(pa.float32()), pa.list_(pa.int16(), 5)])
def test_a_null_vector_is_a_missing_row(pca, any_blocks, kind):
    path = store(price=np.arange(7.5, 14), v=pa.array([None, *VALUES.tolist()], kind))
    report = pca.json(f"explain {path}")
    assert (report["columns"][:2], report["carried"], report["rows_skipped"]) == (["v[0]", "v[1]"], ["price"], 1)
    assert_allclose(ratios(report), svd(VALUES).ratios)
    pca(f"transform {path} -k 2 --vector s -o out.parquet")
    scores = pq.read_table("out.parquet")["s"].to_pylist()
    assert scores[0] is None
    assert_allclose(scores[1:], svd(VALUES).scores[:, :2], rtol=1e-6)


def test_several_vectors_need_a_choice(pca):
    path = store(v=VALUES.tolist(), w=VALUES[:, :2].tolist())
    pca.fails(f"explain {path}", "v, w", "-c")
    assert pca.json(f"explain {path} -c w")["columns"] == ["w[0]", "w[1]"]


def test_vectors_of_another_length_than_the_model(pca):
    pca(f"fit {store(v=VALUES[:, :4].tolist())} -o m.npz")
    pca.fails(f"transform m.npz {store(v=VALUES.tolist())}", "row 1", "5 numbers, not 4")


def test_infinity_and_sentinels(pca, any_blocks):
    a, b = correlated(20, 2).astype(np.float32).T.copy()
    a[3], b[12] = -999.9, np.inf
    pca.fails(f"explain {store(a=a, b=b)}", 'row 13, column "b"', "inf")
    assert pca.json("explain a.parquet --rows 12 --na=-999.9")["rows"] == 11


def test_a_damaged_file_and_one_with_nothing_to_fit(pca, scratch):
    pca.fails(f"explain {store(name=['a', 'b'])}", "no column of numbers", "name (text)")
    pca.fails(f"explain {write('b.parquet', (scratch / 'a.parquet').read_bytes()[:-9])}", "cannot read b.parquet")


def test_reading_in_stripes_changes_nothing(pca, monkeypatch, any_blocks):
    table = pa.table({"name": list("abcdef"), **{f"x{j}": column for j, column in enumerate(VALUES.T)}})
    pq.write_table(table, "a.parquet", row_group_size=4)
    expected = pca.frame("transform a.parquet -k 2")
    monkeypatch.setattr(stripes, "page_memory", lambda metadata: 6 * stripes.STRIPE_BYTES // 2)
    pd.testing.assert_frame_equal(pca.frame("transform a.parquet -k 2 --memory 10MB"), expected, rtol=1e-12)


def test_one_vector_of_the_wrong_length_is_named(pca):
    pca.fails(f"explain {store(w=np.arange(7.5, 14), v=[*VALUES.tolist(), [1, 2]])}", "row 7", "2 numbers, not 5")
