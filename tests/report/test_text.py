import numpy as np
import pandas as pd
import pytest
from oracle import PENGUINS, WINE, correlated, frame, save
from rich.cells import cell_len


@pytest.mark.parametrize(
    "flags",
    [
        "a.csv --show scores --color group --label group",
        f"{WINE} --show outliers --color proline",
        f"{PENGUINS} --show scores --color species --shape sex",
    ],
    ids=range(3),
)
def test_it_fits_one_screen(pca, flags):
    save(frame(correlated(90, 4)).assign(group=[f"測定 \x1b[31m long name {i % 20}" for i in range(90)]), "a.csv")
    out = pca(f"explain {flags}").out
    assert 20 < len(out.splitlines()) < 24
    assert max(map(cell_len, out.splitlines())) <= 80
    assert "\x1b" not in out


def test_each_group_has_its_sign_in_its_place(pca):
    table = pd.DataFrame({"x": [-3, -3, 3, 3] * 9, "y": [1, -1, 1, -1] * 9, "site": ["nw", "sw", "ne", "se"] * 9})
    lines = pca(f"explain {save(table, 'a.csv')} --show scores --color site").out.splitlines()
    assert lines[-1] == "site:  o ne  x nw  + se  # sw"
    assert [signs for line in lines[2:-3] if (signs := line[11:].split())] == [["x", "o"], ["#", "+"]]
    assert "PC1 (90.0% of the variance)" in lines[-2]


def test_a_line_stays_a_line(pca):
    lines = pca(f"explain {save(np.outer(np.arange(99.0) ** 1.1, [1, 2]), 'a.csv')} --show scores").out.splitlines()
    assert sum(bool(line[11:]) for line in lines[2:-3]) == 1
