import os

import pandas as pd
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from oracle import correlated, frame, ratios, save, svd, write


@pytest.fixture
def days(pca, scratch):
    (scratch / "in" / "late").mkdir(parents=True)
    values = correlated(90, 4)
    save(values[:30], "in/mon.csv")
    save(frame(values[30:60]).iloc[:, ::-1], "in/tue.parquet")
    save(values[60:], "in/late/wed.csv.gz")
    write("in/_SUCCESS", "")
    write("in/README.md", "Three days.")
    pca("fit in -k 2 -o m.npz")
    return values


def test_a_folder_is_one_data_set(pca, days):
    assert_allclose(ratios(pca.json("explain m.npz")), svd(days).ratios)


@pytest.mark.parametrize("fit", ["m.npz", "-k 2"])
def test_each_input_gets_its_own_output(pca, days, fit):
    pca(f"transform {fit} in --output-dir out/new")
    parts = [
        pd.read_csv("out/new/mon.csv"),
        pd.read_parquet("out/new/tue.parquet"),
        pd.read_csv("out/new/late/wed.csv.gz"),
    ]
    assert_allclose(pd.concat(parts), svd(days).scores[:, :2], atol=1e-12)


def test_format_changes_the_suffix(pca, days):
    pca("transform m.npz in/late/wed.csv.gz --output-dir out --format parquet")
    assert len(pd.read_parquet("out/wed.parquet")) == 30


def test_a_bad_file_does_not_stop_the_rest(pca, scratch, days):
    write("bad.csv", "x0,x1,x2,x3\n1,2,3,4\n1,2,oops,4\n")
    outcome = pca.run("transform m.npz bad.csv absent.csv in/mon.csv --output-dir out")
    assert outcome.status == 1
    assert "bad.csv, line 3" in outcome.err
    assert "absent.csv" in outcome.err
    assert [path.name for path in (scratch / "out").iterdir()] == ["mon.csv"]


def test_outputs_that_would_collide_are_refused(pca, scratch, days):
    save(days, "mon.csv")
    pca.fails("transform m.npz in/mon.csv mon.csv --output-dir out", "both", status=2)
    pca.fails("transform m.npz mon.csv --output-dir .", "input", status=2)
    pca.fails("transform m.npz in --output-dir in/out", "input folder", status=2)
    assert not (scratch / "out").exists()


def test_linked_folders_are_followed_without_looping(pca, scratch, days):
    (scratch / "more").mkdir()
    save(days[:7], "more/thu.csv")
    os.symlink("../more", "in/linked")
    os.symlink("../in", "more/back")
    assert pca.json("explain in")["rows"] == 97
    os.symlink("../gone", "in/broken")
    pca.fails("explain in", "cannot read in/broken")


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any folder")
def test_an_unreadable_folder_is_an_error(pca, days):
    os.chmod("in/late", 0)
    pca.fails("explain in", "in/late", "denied")
    os.chmod("in/late", 0o700)


def test_hive_keys_are_carried_and_their_folders_kept(pca, scratch):
    for day, site in (("01", "a%2Fb"), ("02", "__HIVE_DEFAULT_PARTITION__")):
        (folder := scratch / "lake" / f"dt={day}" / f"site={site}").mkdir(parents=True)
        save(correlated(9, 3, int(day)), folder / "part-0.parquet")
    pca("fit lake -k 1 -o m.npz")
    assert pca("transform m.npz lake").out.splitlines()[1].startswith("01,a/b,")
    assert pca("transform m.npz lake/dt=02").out.splitlines()[1].startswith("02,,")
    for day in ("01", "02"):
        pca(f"transform m.npz lake/dt={day} --output-dir out")
    written = sorted(scratch.glob("out/*/*/*.parquet"))
    assert [path.parts[-3] for path in written] == ["dt=01", "dt=02"]
    assert pq.read_schema(written[0]).names == ["PC1"]
    save(frame(correlated(2, 3)).assign(dt="own"), "lake/dt=01/more.csv")
    assert pca.frame("transform m.npz lake/dt=01/more.csv").dt.tolist() == ["own", "own"]
