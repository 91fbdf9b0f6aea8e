import datetime
import decimal
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from oracle import correlated, frame, ratios, svd, write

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
    if pa.types.is_fixed_size_list(kind):
        pytest.importorskip("pyarrow", "26")  # the first that reads a null among them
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


def test_reading_in_stripes_changes_nothing(pca):
    table = frame(np.random.default_rng(0).normal(size=(6, 6000))).assign(name=list("abcdef"))
    table.to_parquet("a.parquet", row_group_size=4)
    expected = pca.frame("transform a.parquet -k 2")
    pd.testing.assert_frame_equal(pca.frame("transform a.parquet -k 2 --memory 1MB"), expected, rtol=1e-12)


def test_one_vector_of_the_wrong_length_is_named(pca):
    pca.fails(f"explain {store(w=np.arange(7.5, 14), v=[*VALUES.tolist(), [1, 2]])}", "row 7", "2 numbers, not 5")


def test_a_page_that_fails_its_checksum_is_refused(pca, scratch):
    values = correlated(500, 2)
    table = pa.table({"a": values[:, 0], "b": values[:, 1]})
    pq.write_table(table, "a.parquet", write_page_checksum=True, compression="none", use_dictionary=False)
    data = (scratch / "a.parquet").read_bytes().replace(values[77, 0].tobytes(), values[78, 0].tobytes())
    pca.fails(f"explain {write('a.parquet', data)}", "checksum")


def test_decimals_match_a_missing_value_and_their_text(pca):
    texts = ["-999.9", "0.1", "2.7", "123456.7", "5.3"]
    store(a=[decimal.Decimal(text) for text in texts], b=[1.5, 2, 4, 3, 1])
    assert pca.json("fit a.parquet --na=-999.9 -o m.npz")["rows"] == 4
    write("a.csv", "a,b\n" + "".join(f"{a},{b}\n" for a, b in zip(texts, [1.5, 2, 4, 3, 1], strict=True)))
    pca.fails("fit m.npz a.csv --na=-999.9 -o m.npz", "twice")


@pytest.mark.parametrize("unit, last", [("us", "9999-12-31 00:00:00.000001"), ("ns", "2024-01-05 00:00:00.000000001")])
def test_int96_times_come_out_whole(pca, unit, last):
    times = pa.array(np.array(["2020-01-01", "2021-01-01", last], f"datetime64[{unit}]"))
    pq.write_table(pa.table({"t": times, "a": [1.5, 2, 4]}), "a.parquet", use_deprecated_int96_timestamps=True)
    assert pca.frame("transform a.parquet -k 1").t[2] == last


def test_periods_durations_and_nested_gaps_are_carried_and_spelled(pca):
    table = frame(correlated(3, 2)).assign(month=pd.period_range("2024-01", periods=3, freq="M"))
    table.assign(wait=np.array([1500, 2, 3], "timedelta64[ms]")).to_parquet("a.parquet")
    lines = pca.process("transform a.parquet -k 1").stdout.splitlines()  # where pandas is not loaded
    assert (lines[0], lines[1].split(b",")[:2]) == (b"month,wait,PC1", [b"2024-01", b"1500ms"])
    store(a=[1.5, 2], point=[{"x": np.nan, "y": [np.inf, 1]}] * 2)
    assert json.loads(pca.frame("transform a.parquet -k 1").point[0]) == {"x": None, "y": [None, 1]}


@pytest.mark.parametrize("output", ["out.parquet", "out.csv"])
def test_the_index_in_our_own_output_is_not_measured(pca, output):
    frame(correlated(9, 3)).set_axis([3, 1, 4, 15, 9, 2, 6, 5, 35]).to_parquet("a.parquet")
    pca(f"transform a.parquet -k 2 -o {output}")
    assert pca.json(f"explain {output}")["columns"] == ["PC1", "PC2"]


def test_string_views_can_be_sampled(pca):
    pytest.importorskip("pyarrow", "21")  # or the file cannot be written
    store(name=pa.array(list("abcdef"), pa.string_view()), a=VALUES[:, 0], b=VALUES[:, 1])
    assert len(pca.frame("transform a.parquet -k 1 --sample 4 --stratify name")) == 4


@pytest.mark.parametrize("metadata", ["{", "[]", '{"index_columns": 3}', '{"index_columns": [{"name": 1}]}'])
def test_damaged_pandas_metadata_is_passed_over_with_a_note(pca, metadata):
    pq.write_table(pa.table({"a": VALUES[:, 0], "b": VALUES[:, 1]}, metadata={"pandas": metadata}), "a.parquet")
    assert "metadata is damaged" in pca("explain a.parquet").err


def test_threads_that_each_decode_their_own_row_groups_agree_and_name_the_row(pca):
    values = correlated(3000, 4)
    frame(values).astype({"x1": "float32"}).to_parquet("a.parquet", row_group_size=700)
    assert_allclose(*(ratios(pca.json(f"explain a.parquet --jobs {jobs}")) for jobs in (1, 2)), atol=1e-12)
    assert_allclose(np.abs(pca.json("explain a.parquet")["loadings"]["PC1"]), np.abs(svd(values).axes[0]), atol=1e-6)
    values[2500, 2] = np.inf
    frame(values).to_parquet("a.parquet", row_group_size=700)
    pca.fails("explain a.parquet --jobs 2", 'row 2501, column "x2"')
