"""The options that prepare a table, alone and together, against a plain answer in memory."""

import itertools
import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracle import PENGUINS, correlated, frame, parse, ratios, save, write

import pca_cli


def mixed(rows=90, columns=6, seed=0):
    """Counts with gaps, two categories whose rarest levels come last, and weights with a zero."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(rows, 2))
    table = frame(rng.poisson(np.exp(2.5 + latent @ rng.normal(0, 0.4, (2, columns)))) + 1.0)
    table.insert(0, "name", [f"r{i}" for i in range(rows)])
    table["size"] = np.where(latent[:, 0] + rng.normal(size=rows) > 0, "large", "small")
    table["home"] = rng.choice(["None", "-", "own"], rows)
    table.loc[rows - 3 :, "home"] = "boat"
    table["w"] = rng.uniform(0.2, 3, rows).round(2)
    table.loc[[4, 17], "x1"], table.loc[9, "size"], table.loc[11, "w"] = np.nan, None, 0
    table.loc[20::3, "x3"] = np.nan
    return table


def expected(table, normalize=None, log=False, top=None, size=None, weights=False, missing="drop", max_missing=None):
    """The prepared columns of the fitted rows, their names, the weights, and the covariance matrix."""
    table = table[table.w > 0] if weights else table
    numbers, labels = table.filter(like="x"), table[["size", "home"] if size == "categories" else []]
    if max_missing is not None:
        numbers = numbers.loc[:, numbers.isna().mean() <= max_missing]
    if missing == "drop":
        numbers = numbers[numbers.notna().all(axis=1) & labels.notna().all(axis=1)]
    labels, w = labels.loc[numbers.index], (table.w if weights else table.w * 0 + 1)[numbers.index].to_numpy()
    w = w / w.sum()
    numbers = {
        None: lambda x: x,
        "total": lambda x: x.div(x.sum(axis=1), axis=0) * 1e6,
        "hellinger": lambda x: np.sqrt(x.div(x.sum(axis=1), axis=0)),
        "snv": lambda x: x.sub(x.mean(axis=1), axis=0).div(x.std(axis=1), axis=0),
        "clr": lambda x: np.log(x + 1).sub(np.log(x + 1).mean(axis=1), axis=0),
    }[normalize](numbers)
    numbers = np.log1p(numbers) if log else numbers

    def centred(x):
        means = x.fillna(0).T @ w / (x.notna().T @ w)
        return (x - means).fillna(0), means

    numbers, _ = centred(numbers)
    variances = (numbers**2).T @ w / (1 - w @ w)
    numbers = numbers / variances ** {None: 0, "pareto": 0.25}.get(size, 0.5)
    parts = [numbers.loc[:, variances.rank(ascending=False) <= (top or np.inf)]]
    for name in labels:
        indicators, shares = centred(
            pd.get_dummies(labels[[name]], prefix_sep="=", dtype=float).mask(labels[name].isna())
        )
        parts.append(indicators / np.sqrt(shares / (1 - w @ w)))
    prepared = pd.concat(parts, axis=1)
    return prepared, prepared.T * w @ prepared / (1 - w @ w)


def flags(normalize=None, log=False, top=None, size=None, weights=False, missing="drop", max_missing=None):
    words = [f"--missing {missing}", "--weights w" if weights else "-x w", "--log" * log]
    words += [f"--{name} {value}" for name, value in [("normalize", normalize), ("top", top)] if value]
    words += [f"--max-missing {max_missing}"] * (max_missing is not None)
    return " ".join([*words, {None: "", "categories": "--categories auto"}.get(size, f"--{size}")])


STEPS = [(None, False), (None, True), ("total", True), ("hellinger", False), ("snv", False), ("clr", False)]
NAMES = ("normalize", "log", "top", "size", "weights", "missing", "max_missing")
GRID = [
    dict(zip(NAMES, (*steps, *others), strict=True))
    for steps, *others in itertools.product(
        STEPS, [None, 4], [None, "scale", "pareto", "categories"], [False, True], ["drop", "mean"], [None, 0.1]
    )
]
SOME = [GRID[i] for i in np.random.default_rng(0).permutation(len(GRID))]


def check(report, scores, table, options):
    prepared, covariance = expected(table, **options)
    values, vectors = np.linalg.eigh(covariance)
    assert sorted(report["columns"]) == sorted(prepared.columns)
    assert report["rows"] == len(prepared)
    np.testing.assert_allclose(ratios(report)[:3], values[::-1][:3] / values.sum(), atol=1e-9)
    assert list(scores["name"]) == list(table["name"])
    found, right = scores.loc[prepared.index, ["PC1", "PC2"]].to_numpy(), prepared.to_numpy() @ vectors[:, :-3:-1]
    np.testing.assert_allclose(found * np.sign((found * right).sum(axis=0)), right, atol=1e-7 * np.abs(right).max())


@pytest.mark.parametrize("number", range(96))
def test_combinations_equal_the_plain_answer(pca, block_cells, number):
    options, table = SOME[number], mixed(*[(90, 6), (40, 70)][number % 2])
    options = options | {"top": options["top"] and [4, 50][number % 2]}
    block_cells([400_000, 300][number // 2 % 2])
    path = save(table, ["t.csv", "t.parquet"][number // 4 % 2])
    report = pca.json(f"fit {path} -k 3 -o m.npz {flags(**options)}")
    line = [f"transform m.npz {path}", f"transform {path} -k 3 --outliers {flags(**options)}"][number // 8 % 2]
    check(report, pca.frame(line), table, options)


@pytest.mark.parametrize("options", [each for each in SOME if each["size"] == "categories"][:3] + SOME[:2])
def test_a_pipe_and_python_give_the_same(pca, options):
    table = mixed()
    text = table.to_csv(index=False).encode()
    report = json.loads(pca.process(f"explain -k 3 --format json {flags(**options)}", text).stdout)
    check(report, parse(pca.process(f"transform -k 3 {flags(**options)}", text).stdout.decode()), table, options)
    keywords = {name: value for name, value in options.items() if name not in ("size", "weights")}
    keywords |= {"weights": "w"} if options["weights"] else {"exclude": "w"}
    keywords |= {options["size"]: "auto" if options["size"] == "categories" else True} if options["size"] else {}
    check(report, pca_cli.fit(table, components=3, **keywords).transform(table), table, options)


@pytest.mark.parametrize(
    "method", ["varimax", "ica", "kernel", "cca --against x0,home", "pca --bins 4", "pca --sample 50"]
)
@pytest.mark.parametrize("more", ["--weights w", "-x w --top 4 --log --max-missing 0.1"])
def test_the_other_methods_take_categories(pca, method, more):
    path = save(mixed(), "t.csv")
    options = f"-k 2 --categories auto --method {method} {more}".replace("x0,home", "home")
    pca(f"fit {path} -o m.npz {options}")
    on_the_spot, saved = pca.frame(f"transform {path} {options}").dropna(), pca.frame(f"transform m.npz {path}")
    pd.testing.assert_frame_equal(
        on_the_spot.set_index("name"), saved.set_index("name").loc[on_the_spot.name], check_dtype=False
    )


def test_curse_measures_the_prepared_columns(pca):
    table, options = mixed(), {"log": True, "top": 4, "size": "categories", "weights": True, "max_missing": 0.1}
    prepared, covariance = expected(table, **options)
    report, values = pca.json(f"curse {save(table, 't.csv')} {flags(**options)}"), np.linalg.eigvalsh(covariance)
    assert (report["rows"], report["columns"]) == prepared.shape
    assert report["dimensions"][0]["retained"] == pytest.approx(values[-1] / values.sum())
    assert report["dimensions"][-1]["recall"] == 1


def test_famd_of_the_penguins_equals_factominer(pca):
    """The ratios are FactoMineR 2.7's."""
    report = pca.json(f"explain {PENGUINS} --categories auto")
    np.testing.assert_allclose(ratios(report)[:2], [0.4667781427, 0.2219766336], atol=1e-9)
    levels = [i for i, name in enumerate(report["columns"]) if name.startswith("species=")]
    whole = report["variable_contributions"]["PC1"][report["variables"].index("species")]
    assert whole == pytest.approx(sum(report["contributions"]["PC1"][i] for i in levels))
    shown = pca(f"explain {PENGUINS} --categories auto").out
    assert "[species = Gentoo]" in shown and f"species {whole:.0%}" in shown
    assert len(shown.splitlines()) <= 24


def test_the_note_offers_categories(pca):
    assert "--categories auto would also measure species, island, sex" in pca(f"explain {PENGUINS}").err
    save(mixed()[["size", "home"]], "text.csv")
    assert len(pca.advised("explain text.csv", "--categories")["columns"]) == 6


def test_auto_judges_by_all_the_rows(pca):
    rows = np.arange(12_000)
    table = frame(correlated(len(rows), 2)).assign(
        late=np.where(rows < 11_990, "a", "b"),
        many=np.where(rows < 11_000, "a", [f"v{i}" for i in rows]),
        one=np.where(rows % 2, "same", ""),
        income_class=np.where(rows % 3, "low", "high"),
    )
    report = pca.json(f"explain {save(table, 't.csv')} --categories auto")
    assert report["columns"] == ["x0", "x1", "late=a", "late=b"]
    assert (report["rows"], report["carried"]) == (12_000, ["many", "one", "income_class"])
    pca.fails("explain t.csv --categories many", '"many"', "1,001 levels", "-x many")
    pca.fails(f"explain {save(mixed(), 'small.csv')} --categories name -x x1,x3", "90 levels")


def test_a_level_is_the_same_however_it_is_spelled(pca):
    table = frame(correlated(30, 2)).assign(flag=np.arange(30) % 2 > 0, grade=np.arange(30) % 3)
    pca(f"fit {save(table, 't.parquet')} --categories auto,grade -k 3 -o m.npz")
    respelled = table.assign(flag=table.flag.map({True: " TRUE", False: "FALSE "}), grade=table.grade.astype(float))
    assert pca(f"transform m.npz {save(respelled, 't.csv')}").out == pca("transform m.npz t.parquet").out
    pca.fails("fit m.npz t.csv -o m.npz", "counted twice")


def test_a_new_level_scores_as_the_average(pca):
    table = mixed().drop(columns=["w", "x1", "x3"]).dropna()
    pca(f"fit {save(table, 't.csv')} --categories auto -k 3 -o m.npz")
    outcome = pca(f"transform m.npz {save(table[:2].assign(home='tent'), 'new.csv')} --scores-only")
    assert "2 rows with a new level of home" in outcome.err and "tent" in outcome.err
    blend = sum(
        share * pca.frame(f"transform m.npz {save(table[:2].assign(home=level), 'one.csv')} --scores-only")
        for level, share in table.home.value_counts(normalize=True).items()
    )
    np.testing.assert_allclose(parse(outcome.out), blend, atol=1e-12)


@pytest.mark.parametrize("kept", [["x0", "x2", "size", "home"], ["size", "home"]])
@pytest.mark.parametrize("output", ["back.csv", "back.parquet", "back.jsonl"])
def test_inverse_gives_the_levels_back(pca, kept, output):
    table = mixed()[["name", *kept]]
    pca(f"fit {save(table, 't.csv')} --categories auto -k all -o m.npz")
    pca("transform m.npz t.csv -o scores.csv")
    pca(f"transform m.npz scores.csv --inverse -o {output}")
    back = {
        "back.csv": lambda: pd.read_csv(output, keep_default_na=False, na_values=[""]),
        "back.parquet": lambda: pd.read_parquet(output),
        "back.jsonl": lambda: pd.read_json(output, lines=True),
    }[output]()
    assert back.loc[9, kept].isna().all()
    pd.testing.assert_frame_equal(back.drop(9), table.drop(9), check_dtype=False)


@pytest.mark.parametrize(
    "options", ["--weights w", "--categories auto -x w", "--categories size,home --weights w --log"]
)
def test_merging_and_updating_are_exact(pca, options):
    table = mixed()
    whole = pca.json(f"fit {save(table, 'all.csv')} -k 3 -o all.npz {options}")
    pca(f"fit {save(table[:45], 'a.csv')} -k 3 -o a.npz {options}")
    pca(f"fit {save(table[45:][table.columns[::-1]], 'b.parquet')} -k 3 -o b.npz {options}")
    for inputs in ("a.npz b.npz", "a.npz b.parquet"):
        report = pca.json(f"fit {inputs} -o m.npz")
        assert (report["columns"], report["rows"]) == (whole["columns"], whole["rows"])
        np.testing.assert_allclose(ratios(report), ratios(whole), atol=1e-12)
        assert report["limits"] == pytest.approx(whole["limits"], rel=0.1)
        np.testing.assert_allclose(
            *(pca.frame(f"transform {model} all.csv --scores-only") for model in ("m.npz", "all.npz")), atol=1e-8
        )
    pca("fit b.parquet -k 3 -o other.npz --scale -x w")
    pca.fails("fit a.npz other.npz -o m.npz", "other")


@pytest.mark.parametrize("option", ["--top 3", "--max-missing 0.1", "--missing estimate"])
def test_what_cannot_merge_exactly_is_refused(pca, option):
    pca(f"fit {save(mixed(), 'a.csv')} -k 2 -o a.npz {option}")
    pca.fails(f"fit a.npz {save(mixed(seed=1), 'b.csv')} -o m.npz", "cannot be exact", option.split()[0])


@pytest.mark.parametrize("method", ["pca", "varimax", "ica", "kernel --gamma 0.1", "cca --against x0,x1", "select"])
def test_whole_weights_are_repeated_rows(pca, method):
    rng = np.random.default_rng(0)
    table = frame(rng.laplace(size=(200, 5)) @ rng.normal(size=(5, 5))).assign(w=rng.integers(0, 4, 200))
    table["group"] = np.where(table.x0 + rng.normal(size=200) > 0, "a", "b")
    options = f"-k 2 --method {method}"
    repeated = pca.json(f"explain {save(table.loc[table.index.repeat(table.w)], 'r.csv')} -x w {options}")
    for factor in (1, 1e-9):
        report = pca.json(f"explain {save(table.assign(w=table.w * factor), 't.csv')} --weights w {options}")
        np.testing.assert_allclose(ratios(report)[:2], ratios(repeated)[:2], rtol=1e-4)
        assert report["groups"]["group"] == pytest.approx(repeated["groups"]["group"], abs=1e-4)


def test_bins_hold_equal_weight(pca):
    table = frame(correlated(4000, 3))
    codes = pca.frame(f"transform {save(table.assign(w=np.exp(table.x0)), 't.csv')} --weights w -k 1 --bins 4")
    np.testing.assert_allclose(codes.groupby("PC1").w.sum() / codes.w.sum(), 0.25, atol=0.02)


@pytest.mark.parametrize("shape", [(1500, 100), (400, 30), (150, 400)])
def test_limits_go_by_the_effective_number_of_rows(pca, shape):
    rng, (rows, columns) = np.random.default_rng(1), shape
    values = rng.normal(size=(rows + 4000, columns)) / np.arange(1, columns + 1) ** 0.5
    table = frame(values[:rows]).assign(w=rng.lognormal(0, 1, rows))
    report = pca.json(f"fit {save(table, 't.parquet')} --weights w -k 10 -o m.npz")
    assert report["effective_rows"] == pytest.approx(table.w.sum() ** 2 / (table.w**2).sum())
    assert 0.002 < pca.json(f"explain m.npz {save(values[rows:], 'new.parquet')}")["on_input"]["flagged"] < 0.03
    assert pca.frame("transform t.parquet --weights w -k 10 --outliers").outlier.mean() < 0.035


def test_drift_is_weighted_as_the_fit_was(pca):
    table = frame(correlated(300, 3))
    pca(f"fit {save(table.assign(w=np.exp(table.x0)), 't.csv')} --weights w -k 2 -o m.npz")
    np.testing.assert_allclose(pca.json("explain m.npz t.csv")["on_input"]["shift"], 0, atol=1e-12)


def test_a_row_of_weight_zero_is_still_scored(pca):
    outcome = pca(f"transform {save(mixed().drop(columns='x3'), 't.csv')} --weights w -k 2")
    assert "1 row of weight 0" in outcome.err
    assert parse(outcome.out).loc[11, ["w", "PC1"]].notna().all()


@pytest.mark.parametrize(
    "row, options, words",
    [
        ("1,2,3,-1", "--weights w", ['"w"', '"-1" is not a weight']),
        ("1,2,3,", "--weights w", ['"w"', "weight is missing"]),
        ("1,2,3,heavy", "--weights w", ['"w"', '"heavy"']),
        ("1,-2,3,1", "--normalize hellinger", ['"b"', "-2 is negative"]),
        ("1,-0.5,3,1", "--normalize clr", ['"b"', "negative"]),
        ("1,2,0,1", "--normalize clr --pseudocount 0", ['"c"', "--pseudocount"]),
        ("1,0,3,1", "--log --pseudocount 0", ['"b"', "0 or less"]),
        ("0.1,0.1,0.1,0.1", "--normalize snv", ['"a"', "no spread"]),
        ("1,2,3,", "--categories w --missing error", ['"w"', "missing"]),
    ],
)
def test_a_value_outside_the_domain_is_named(pca, row, options, words):
    write("t.csv", f"a,b,c,w\n1,5,3,2\n4,2,9,1\n{row}\n7,1,2,3\n")
    pca.fails(f"explain t.csv {options}", "t.csv, line 4", *words)


@pytest.mark.parametrize(
    "options",
    [
        "--pareto --scale",
        "--pareto --categories auto",
        "--total 10",
        "--pseudocount 2",
        "--pseudocount -1 --log",
        "--normalize clr --log",
        "--top 0",
        "--max-missing 2",
        "--weights x*",
        "--missing estimate --method kernel",
        "--method select --whiten",
        "--method select --normalize l2",
        "--method select --categories auto",
    ],
)
def test_combinations_that_cannot_be_right(pca, options):
    pca.fails(f"explain {save(mixed(), 't.csv')} {options}", shlex.split(options)[0], status=2)


def test_total_and_pseudocount(pca):
    table = mixed().filter(like="x").dropna()
    pca(f"fit {save(table, 't.csv')} --normalize total --total 1 --log --pseudocount 0.5 -k all -o m.npz")
    shares = table.div(table.sum(axis=1), axis=0)
    np.testing.assert_allclose(np.load("m.npz")["mean"], np.log(shares + 0.5).mean())
    pca("transform m.npz t.csv -o scores.csv")
    np.testing.assert_allclose(pca.frame("transform m.npz scores.csv --inverse"), shares)
    assert "--pseudocount 0" in pca.json(f"explain {save(shares, 's.csv')} --log")["cautions"][0]
    assert pca.json("explain s.csv --log --pseudocount 0 --scale")["cautions"] == []


def test_top_after_a_turn_writes_only_the_scores(pca):
    genes = mixed(24, 40).set_index("name").filter(like="x").T.reset_index(names="gene")
    for option in ("--top 5 --missing mean", "--max-missing 0"):
        pca(f"fit {save(genes, 't.csv')} --transpose --normalize total {option} -k 2 -o m.npz")
        assert list(pca.frame("transform m.npz t.csv --transpose")) == ["sample", "PC1", "PC2"]


def test_the_advice_on_gaps_saves_the_rows(pca):
    table = frame(correlated(100, 6))
    for emptied in (30, 80):
        table.loc[: emptied - 1, "x2"] = np.nan
        assert f"x2 ({emptied})" in pca.run(f"explain {save(table, 't.csv')} -k 2").err
        report = pca.advised("explain t.csv -k 2", "--max-missing")
        assert (report["rows"], report["carried"]) == (100, ["x2"])


def test_only_a_new_option_makes_format_2(pca):
    for options, version in [("--scale --log", 1), ("--normalize snv", 2), ("--method select", 2), ("--weights w", 2)]:
        pca(f"fit {save(mixed(), 't.csv')} -o m.npz {options}")
        assert np.load("m.npz")["format_version"] == version


@pytest.mark.parametrize("size", [1e-25, 1e20])
def test_top_does_not_mind_the_units(pca, size):
    values = np.random.default_rng(0).normal(size=(50, 4)) * [1, 2, 8, 16] * size
    assert pca.json(f"explain {save(values, 't.csv')} --top 2")["columns"] == ["x2", "x3"]


def test_auto_keeps_no_unrelated_category(pca):
    rng = np.random.default_rng(0)
    table = frame(np.repeat(rng.normal(size=(500, 2)), 2, axis=1) + 0.5 * rng.normal(size=(500, 4)))
    table["region"] = rng.choice(list("abcd"), 500)
    assert pca.json(f"explain {save(table, 't.csv')} --categories auto -k auto")["components"] == 2


def test_the_drift_report_cautions_of_new_levels_and_dead_columns(pca):
    table = mixed().drop(columns=["w", "x3"])
    pca(f"fit {save(table, 't.csv')} --categories auto --missing mean -k 2 -o m.npz")
    assert pca.json("explain m.npz t.csv")["cautions"] == []
    cautions = " ".join(pca.json(f"explain m.npz {save(table.assign(home='tent', x0=np.nan), 'new.csv')}")["cautions"])
    assert "gaps in x0" in cautions and "new level of home" in cautions


def test_one_dead_table_among_many_gets_a_caution(pca):
    table = mixed().drop(columns=["w", "x1", "x3"]).dropna()
    pca(f"fit {save(table, 't.csv')} --categories auto --missing mean -k 2 -o m.npz")
    good = " ".join(save(table, f"day{day}.csv") for day in range(12))
    dead, empty = save(table.assign(home="tent", x0=np.nan), "dead.csv"), save(table[:0], "empty.csv")
    assert pca.json(f"explain m.npz {good}")["cautions"] == []
    cautions = " ".join(pca.json(f"explain m.npz {good} {dead} {empty}")["cautions"])
    assert all(text in cautions for text in ("gaps in x0 of dead.csv", "new level of home", "no rows in empty.csv"))


def test_a_column_outside_the_top_can_colour_a_picture(pca):
    report = pca.json(f"explain {save(mixed(), 't.csv')} -x w,x3 --log --top 2")
    other = next(name for name in ("x0", "x2", "x4") if name not in report["columns"])
    assert pca.json(f"explain t.csv -x w,x3 --log --top 2 --color {other} --plot p.svg")["carried"] == report["carried"]
    assert f">{other}<" in Path("p.svg").read_text()
