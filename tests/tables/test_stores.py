"""Against moto's S3 server and a web server, both on 127.0.0.1, with made-up credentials."""

import gzip
import hashlib
import logging
import os
import signal
import subprocess
import sys
import threading
import traceback
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest
from moto.core import DEFAULT_ACCOUNT_ID
from moto.s3.models import s3_backends
from moto.server import create_backend_app
from numpy.testing import assert_allclose
from oracle import WINE, axes, correlated, frame, ratios, save, svd
from werkzeug import Request, Response
from werkzeug.serving import make_server

import pca_cli
from pca_cli.tables.models import load_model, save_model
from pca_cli.tables.remote import Remote
from pca_cli.tables.write import upload

VALUES = correlated(300, 4)
SECRET = "hush%2Fhush"
SIGNED = f"?se=2030/01/01&sig={SECRET}"


class Server:
    """Keeps the requests and the bytes sent. `meddle` sees each request first, and may answer in its place."""

    def __init__(self, app):
        self.app, self.server = app, make_server("127.0.0.1", 0, self, threaded=True)
        self.url = f"http://127.0.0.1:{self.server.port}"
        self.reset()
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def reset(self):
        self.requests, self.sent, self.meddle, self.cuts = [], 0, lambda request: None, 0

    def __call__(self, environ, start):
        self.requests.append(request := Request(environ, populate_request=False))
        for piece in (self.meddle(request) or self.app)(environ, start):
            self.sent += len(piece)
            if self.cuts and len(piece) > 300_000:
                self.cuts -= 1
                yield piece[: piece.index(b"\n", 280_000) + 1]  # what has come looks like a whole table
                environ["werkzeug.socket"].shutdown(2)
                return
            yield piece


class Bucket(Server):
    def __init__(self):
        super().__init__(create_backend_app("s3"))

    def reset(self):
        super().reset()
        s3_backends.reset()
        s3_backends.bucket_accounts.clear()
        self.backend = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
        self.backend.create_bucket("lake", "us-east-1")

    def put(self, key, data):
        self.backend.put_object("lake", key, data)
        return f"s3://lake/{key}"

    def get(self, key):
        return self.backend.get_object("lake", key).value

    def keys(self):
        return sorted(self.backend.get_bucket("lake").keys)

    def uploads(self):
        return list(self.backend.get_bucket("lake").multiparts)


class Site(Server):
    def __init__(self):
        super().__init__(Request.application(self.answer))

    def reset(self):
        super().reset()
        self.files, self.ranges, self.tags = {}, True, True

    def put(self, key, data):
        self.files[f"/{key}"] = data
        return f"{self.url}/{key}"

    def answer(self, request):
        if (data := self.files.get(request.path)) is None:
            return Response(status=404)
        response = Response(data, headers={"ETag": f'"{hashlib.sha1(data).hexdigest()}"'} if self.tags else {})
        return response.make_conditional(request, accept_ranges=self.ranges, complete_length=len(data))


@pytest.fixture(scope="module")
def servers():
    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
    both = Bucket(), Site()
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": both[0].url,
            "AWS_ACCESS_KEY_ID": "made-up",
            "AWS_SECRET_ACCESS_KEY": "hush",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            patch.setenv(name, value)
        yield both
    for server in both:
        server.server.shutdown()


@pytest.fixture(autouse=True)
def s3(servers):
    servers[0].reset()
    return servers[0]


@pytest.fixture
def web(servers):
    servers[1].reset()
    return servers[1]


@pytest.fixture(params=["s3", "web"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def long():
    """Digits, so that any order of the rows or columns has the same size."""
    return np.random.default_rng(0).integers(0, [10, 7, 4, 2], (120_000, 4)).astype(float)


def encoded(values, suffix=".csv", **options):
    table, path = frame(values), Path(f"scratch{suffix}")
    {
        ".csv": lambda: table.to_csv(path, index=False),
        ".csv.gz": lambda: table.to_csv(path, index=False),
        ".parquet": lambda: table.to_parquet(path, **options),
        ".arrow": lambda: table.to_feather(path),
        ".jsonl": lambda: table.to_json(path, orient="records", lines=True, double_precision=15),
        ".xlsx": lambda: table.to_excel(path, index=False),
        ".dta": lambda: table.to_stata(path, write_index=False),
        ".npy": lambda: np.save(path, np.ascontiguousarray(values)),
        ".by-column.npy": lambda: np.save(path, np.asfortranarray(values)),
    }[suffix]()
    return path.read_bytes()


def assert_fits(report, values):
    assert report["rows"] == len(values)
    assert_allclose(ratios(report), svd(values).ratios, atol=1e-9)


@pytest.mark.parametrize(
    "suffix", [".csv", ".csv.gz", ".parquet", ".arrow", ".jsonl", ".xlsx", ".dta", ".npy", ".by-column.npy"]
)
def test_every_format_is_read(pca, store, block_cells, suffix):
    block_cells(500)
    assert_fits(pca.json(f"explain {store.put(f'a{suffix}', encoded(VALUES, suffix))}"), VALUES)


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet", ".arrow", ".npy", ".xlsx"])
def test_an_object_is_written_as_a_file_is(pca, s3, suffix):
    for folder in ("s3://lake", "."):
        pca(f"transform {WINE} -k 2 -o {folder}/out{suffix}")
    assert s3.get(f"out{suffix}") == Path(f"out{suffix}").read_bytes()


def test_a_sheet_and_a_plot(pca, s3):
    table = s3.put("a.csv", b"id,x,y\na,1,2.5\nb,2,1.5\nc,4,7.5\n")
    sheet = s3.put("sheet.csv", b"id,group\nc,late\nb,early\na,early\n")
    assert list(pca.frame(f"transform {table} -k 1 --annotate {sheet}")["group"]) == ["early", "early", "late"]
    pca(f"explain {table} --plot s3://lake/a.svg")
    assert s3.get("a.svg").rstrip().endswith(b"</svg>")


def test_hive_folders_are_read_and_kept(pca, s3):
    s3.put("t.parquet/dt=1/a.parquet", encoded(VALUES[:100], ".parquet"))
    s3.put("t.parquet/dt=2/a.parquet", encoded(VALUES[100:], ".parquet"))
    for key in ("_SUCCESS", "dt=1/", "_temporary/a.csv", "notes.md"):
        s3.put(f"t.parquet/{key}", b"")
    s3.put("t.parquet2/a.csv", b"x\n1\n")
    scores = pca.frame("transform s3://lake/t.parquet -k 2")
    assert list(scores["dt"]) == [1] * 100 + [2] * 200
    assert_allclose(scores[["PC1", "PC2"]], svd(VALUES).scores[:, :2], atol=1e-9)
    done = pca("transform s3://lake/t.parquet/ -k 2 --output-dir s3://lake/out/ --format csv")
    assert "passed over in s3://lake/t.parquet/: notes.md" in done.err
    assert [key for key in s3.keys() if key.startswith("out")] == ["out/dt=1/a.csv", "out/dt=2/a.csv"]  # noqa: SIM118
    assert os.listdir() == ["scratch.parquet"]


def test_a_listing_of_over_a_thousand_keys_is_whole_and_fresh(pca, s3):
    s3.put("many/a.csv", encoded(VALUES[:100]))
    for number in range(1100):
        s3.put(f"many/m{number}.log", b"")
    s3.put("many/y.csv", encoded(VALUES[100:200]))
    assert_fits(pca.json("explain s3://lake/many"), VALUES[:200])
    s3.put("many/z.csv", encoded(VALUES[200:]))
    s3.put("many/a.csv", encoded(VALUES[50:100]))
    assert_fits(pca.json("explain s3://lake/many"), VALUES[50:])


def test_a_batch_goes_on_past_a_missing_object(pca, s3):
    pca(f"fit {s3.put('a.csv', encoded(VALUES))} -k 2 -o m.npz")
    outcome = pca.run("transform m.npz s3://lake/gone.csv s3://lake/a.csv --output-dir out")
    assert (outcome.status, os.listdir("out")) == (1, ["a.csv"])
    assert "s3://lake/gone.csv: there is no such" in outcome.err


def test_parquet_fetches_the_columns_needed_in_few_requests(pca, store):
    values = np.random.default_rng(0).normal(size=(20_000, 40))
    data = encoded(values, ".parquet", row_group_size=5000)
    address = store.put("a.parquet", data)
    assert_fits(pca.json(f"fit {address} -c 3,4 -o m.npz"), values[:, 2:4])
    assert store.sent < len(data) / 5
    store.requests.clear()
    assert_fits(pca.json(f"explain {address} -k all"), values)
    assert len(store.requests) < 30


def test_a_wide_row_group_beyond_the_budget_takes_few_requests(pca, web):
    values = np.random.default_rng(0).normal(size=(3500, 1000))
    address = web.put("a.parquet", encoded(values, ".parquet", compression=None, use_dictionary=False))
    report = pca.json(f"fit {address} --rows 20 -k 2 --memory 1MB -o m.npz")
    assert_allclose(ratios(report)[:2], svd(values[:20]).ratios[:2], atol=1e-9)
    assert len(web.requests) < 100


def test_text_is_streamed(pca, store, long):
    data = encoded(long) + b"1.0,2.0,3.0,4.0\n" * 500_000
    assert_fits(pca.json(f"explain {store.put('a.csv', data)} --rows 100 --memory 1MB"), long[:100])
    assert store.sent < len(data) / 3


def test_a_model_is_saved_updated_and_loaded(pca, s3):
    first, second = s3.put("a.csv", encoded(VALUES[:100])), s3.put("b.csv", encoded(VALUES[100:]))
    pca_cli.fit(first, components=2).save("s3://lake/m.npz")
    pca(f"fit s3://lake/m.npz {second} -o s3://lake/m.npz")
    assert_allclose(pca_cli.load("s3://lake/m.npz").transform(second), svd(VALUES).scores[100:, :2], atol=1e-9)


def test_of_two_updates_at_once_the_later_fails(pca, s3):
    pca(f"fit {s3.put('a.csv', encoded(VALUES[:100]))} -o s3://lake/m.npz")
    pca(f"fit s3://lake/m.npz {s3.put('b.csv', encoded(VALUES[100:200]))} -o theirs.npz")
    theirs = Path("theirs.npz").read_bytes()
    s3.meddle = lambda request: request.method == "PUT" and s3.put("m.npz", theirs) and None
    pca.fails(f"fit s3://lake/m.npz {s3.put('c.csv', encoded(VALUES[200:]))} -o s3://lake/m.npz", "another run")
    assert s3.get("m.npz") == theirs


@pytest.fixture
def plain_store(pca):
    """One without conditional writes, that holds a model of the first 100 rows."""
    store = fsspec.filesystem("memory")
    pca(f"fit {save(VALUES[:100], 'a.csv')} -k 2 -o memory://lake/m.npz")
    yield store
    store.rm("/lake", recursive=True)


def test_an_update_elsewhere_keeps_others_out_while_it_is_sent(pca, plain_store, monkeypatch):
    line, rivals, send = "fit memory://lake/m.npz {} -o memory://lake/m.npz", [], upload._send

    def send_after_a_rival(*arguments):
        monkeypatch.setattr(upload, "_send", send)
        rivals.append(pca.run(line.format(save(VALUES[200:], "c.csv"))))
        send(*arguments)

    monkeypatch.setattr(upload, "_send", send_after_a_rival)
    pca(line.format(save(VALUES[100:200], "b.csv")))
    assert rivals[0].status == 1 and ".m.npz.lock" in rivals[0].err
    pca(line.format("c.csv"))
    assert_fits(pca.json("explain memory://lake/m.npz"), VALUES)
    assert plain_store.find("/lake") == ["/lake/m.npz"]


def test_an_update_elsewhere_that_was_overtaken_saves_nothing(pca, plain_store):
    was, model = Remote.of("memory://lake/m.npz"), load_model("memory://lake/m.npz")
    plain_store.pipe_file("/lake/m.npz", b"theirs")
    with pytest.raises(pca_cli.PcaError, match="changed by another run"):
        save_model(model, "memory://lake/m.npz", was)
    assert plain_store.cat(plain_store.find("/lake")) == {"/lake/m.npz": b"theirs"}


@pytest.mark.parametrize(
    "line, words",
    [
        ("s3://lake/in/a.csv -o s3a://lake/in/a.csv", "is also an input"),
        ("s3://lake/in/ -o s3://lake/in/new/b.csv", "lies in the input folder"),
        ("s3://lake -o s3://lake/b.csv", "lies in the input folder"),
        ("s3://lake/in/a.csv --output-dir s3://lake/in", "is also an input"),
        ("scratch.csv --annotate s3://lake/in/a.csv -o s3://lake/in/a.csv", "is also an input"),
        ("scratch.csv -o file://{here}/scratch.csv", "is also an input"),
    ],
)
def test_an_input_is_not_overwritten(pca, s3, scratch, line, words):
    s3.put("in/a.csv", data := encoded(VALUES))
    pca.fails(f"transform -k 2 {line.format(here=scratch)}", words, status=2)
    assert (s3.keys(), s3.get("in/a.csv")) == (["in/a.csv"], data)


def test_an_object_is_not_counted_twice(pca, s3):
    pca.fails(f"explain s3://lake/in {s3.put('in/a.csv', encoded(VALUES))}", "counted twice")


def test_a_missing_bucket_is_an_error_and_is_not_made(pca, s3):
    pca.fails("explain s3://pond/a.csv", "cannot read s3://pond/a.csv", "no such")
    pca.fails("explain s3://pond", "cannot read s3://pond", "no such")
    pca.fails(f"fit {WINE} -o s3://pond/m.npz", "cannot write s3://pond/m.npz", "no such")
    pca.run(f"transform {WINE} -k 2 --output-dir s3://pond/out")
    assert list(s3.backend.buckets) == ["lake"]


def test_refused_access(pca, s3, web):
    s3.meddle = web.meddle = lambda _: Response("<Error><Code>AccessDenied</Code></Error>", 403)
    pca.fails("explain s3://lake/a.csv", "cannot read s3://lake/a.csv: access is refused")
    pca.fails(f"fit {WINE} -o s3://lake/m.npz", "cannot write s3://lake/m.npz: access is refused")
    pca.fails(f"explain {web.url}/a.csv", "403")
    pca.fails(f"fit {WINE} -o {web.url}/m.npz", "does not allow it")


def test_a_cut_connection_to_s3_is_tried_again(pca, s3, long):
    s3.cuts = 1
    assert_fits(pca.json(f"explain {s3.put('a.csv', encoded(long))}"), long)
    assert s3.cuts == 0


@pytest.mark.parametrize("kind", ["s3", "web", "web without ranges"])
def test_a_connection_that_is_always_cut(pca, s3, web, long, kind):
    store = s3 if kind == "s3" else web
    store.cuts, web.ranges = 1000, kind == "web"
    pca.fails(f"fit {store.put('a.csv', encoded(long))} -o m.npz", "cannot read", "a.csv")
    assert not os.path.exists("m.npz")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("lack", ["ranges", "tags"])
def test_a_plain_web_server_is_read_once(pca, web, lack, suffix):
    setattr(web, lack, False)
    scores = pca.frame(f"transform {web.put('a' + suffix, encoded(VALUES, suffix))} -k 2 --memory 5KB")
    assert_allclose(scores, svd(VALUES).scores[:, :2], atol=1e-9)
    assert sum(request.method == "GET" and not request.range for request in web.requests) == 1
    pca_cli.fit(frame(VALUES)).save("m.npz")
    assert_fits(pca.json(f"explain {web.put('m.npz', Path('m.npz').read_bytes())}"), VALUES)


@pytest.mark.parametrize("output", ["-o out.csv", "--output-dir ."])
@pytest.mark.parametrize("suffix", [".csv", ".npy", ".parquet"])
def test_an_object_replaced_between_passes(pca, store, long, suffix, output):
    """By one of the same size and row count, just as the last range of the run is asked for."""
    options = {"compression": None, "use_dictionary": False, "write_statistics": False} if suffix == ".parquet" else {}
    old, new = (encoded(values, suffix, **options) for values in (long[:30_000], long[:30_000, ::-1]))
    assert len(old) == len(new)
    line = f"transform {store.put('a' + suffix, old)} -k 1 --memory 500KB --jobs 1 {output}"
    pca(line)
    os.remove(written := "out.csv" if output == "-o out.csv" else f"a{suffix}")
    last = max(i for i, request in enumerate(store.requests) if request.range) + 1
    store.requests.clear()
    store.meddle = lambda _: len(store.requests) == last and store.put("a" + suffix, new) and None
    outcome = pca.run(line)
    assert (outcome.status, os.path.exists(written)) == (1, False)
    assert f"a{suffix} changed while it was being read" in outcome.err


def test_an_object_replaced_between_the_fit_and_its_file_in_a_batch(pca, s3):
    inputs = f"{s3.put('a.csv', encoded(VALUES[:100]))} {s3.put('b.csv', encoded(VALUES[100:200]))}"
    other = encoded(VALUES[200:])
    s3.meddle = lambda request: request.method == "PUT" and s3.put("b.csv", other) and None
    outcome = pca.run(f"transform {inputs} -k 1 --jobs 1 --output-dir s3://lake/out")
    assert (outcome.status, s3.keys()) == (1, ["a.csv", "b.csv", "out/a.csv"])
    assert "b.csv changed while it was being read" in outcome.err


def test_a_failed_run_leaves_the_old_object(pca, s3, long):
    s3.put("out.csv", b"old")
    pca_cli.fit(frame(VALUES)).save("m.npz")
    Path("bad.csv").write_bytes(encoded(long) + b"1,2,oops,4\n")
    pca.fails("transform m.npz bad.csv -o s3://lake/out.csv", "oops")
    s3.meddle = lambda request: "partNumber" in request.args and Response(status=403)
    pca.fails(f"transform {WINE} -k 2 -o s3://lake/out.csv", "cannot write")
    pca.fails(f"transform {WINE} -k 2 -o s3://lake/out.csv/", "it is a folder")
    assert (s3.get("out.csv"), s3.uploads()) == (b"old", [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_an_upload_leaves_nothing(pca, s3, number):
    def interrupt(request):
        if "partNumber" in request.args:
            process.send_signal(number)
            process.wait(60)
            return Response(status=403)
        return None

    s3.meddle = interrupt
    process = subprocess.Popen(
        [*pca.command, "transform", WINE, "-k", "2", "-o", "s3://lake/out.csv"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, s3.keys(), s3.uploads()) == (128 + number, [], [])


def test_a_signed_address_works_and_stays_secret(pca, web):
    web.meddle = lambda request: (
        None if request.authorization and f"?{request.query_string.decode()}" == SIGNED else Response(status=403)
    )

    def signed(key, data):
        return web.put(key, data).replace("://", "://me:hush@") + SIGNED

    counts = b"g1\t5\ng2\t%d\ng3\t7\n"
    table = signed("dt=1/a.csv.gz", gzip.compress(encoded(VALUES)))
    outcomes = [pca(f"fit {table} -k 2 -o m.npz")]
    model = signed("m.npz", Path("m.npz").read_bytes())
    outcomes += [
        pca(f"explain {model} {table} --format json"),
        pca(f"transform {model} {table}"),
        pca(f"transform {model} {table} --output-dir out"),
        pca.fails(f"fit {model} {table} -o n.npz", "counted twice"),
        pca.fails(f"explain {table} {table}", "counted twice"),
        pca.fails(f"explain {table}hush", "403"),
        pca.fails(f"explain {signed('bad.npz', b'no')}", "bad.npz is damaged"),
        pca.fails(f"explain {signed('bad.csv', b'%PDF-')}", "bad.csv is a PDF"),
        pca.fails(f"fit {WINE} -o {table}", ".npz", status=2),
        pca.fails(f"explain {WINE} --plot {table}", ".png", status=2),
        pca.fails(f"transform {model} {table} -o {table}", "also an input", status=2),
        pca.fails(f"transform {model} {table} --annotate {table}", "no row"),
        pca.fails(f"transform {model} scratch.csv --annotate {table}", "no carried column"),
        pca.fails(f"transform {model} scratch.csv -o {table} --format parquet", "contradicts", status=2),
        pca(f"transform {signed('s1.txt', counts % 1)} {signed('s2.txt', counts % 9)} --transpose -k 1"),
        pca.fails("explain s3://me:hush/hush@lake/a.csv", "s3://lake/a.csv"),
    ]
    assert [outcome for outcome in outcomes if "hush" in outcome.out + outcome.err] == []
    assert len(pd.read_csv("out/dt=1/a.csv.gz")) == len(VALUES)
    assert not any("hush" in str(array) for array in np.load("m.npz").values())
    address = table + "x"
    with pytest.raises(pca_cli.PcaError) as caught:
        pca_cli.fit(address)
    assert "hush" not in "".join(traceback.format_exception(caught.value))


def test_workers_read_their_own_parts(pca, s3, long):
    from distributed import LocalCluster

    s3.put("in/a.csv", encoded(long[:20_000]))
    s3.put("in/b.parquet", encoded(long[20_000:40_000], ".parquet", row_group_size=5000))
    s3.put("in/c.arrow", encoded(long[40_000:41_000], ".arrow"))
    s3.put("in/d.npy", encoded(long[41_000:42_000], ".npy"))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, scheduler_kwargs={"dashboard": False}, **local) as cluster:
        flag = f"--cluster {cluster.scheduler_address} --memory 2MB"
        tables = "s3://lake/in/a.csv s3://lake/in/b.parquet s3://lake/in/c.arrow"
        assert "locally" not in pca(f"fit {tables} -o m.npz {flag}").err
        assert "locally" not in pca(f"fit s3://lake/in/d.npy -o n.npz {flag}").err
        pca(f"transform m.npz {tables} --output-dir s3://lake/out {flag}")
    assert_fits(pca.json("explain m.npz"), long[:41_000])
    assert_allclose(axes(pca.json("explain n.npz"))[0], svd(long[41_000:42_000]).axes[0], atol=1e-9)
    assert s3.get("out/a.csv").count(b"\n") == 20_001


def test_the_libraries_load_on_use_and_a_missing_one_is_named():
    program = f"""
import sys
from pca_cli.cli.main import run
assert run(["explain", {WINE!r}]) == 0 and "fsspec" not in sys.modules
sys.modules["s3fs"] = None
assert run(["explain", "s3://lake/a.csv"]) == 1
sys.modules["fsspec.core"] = None
assert run(["explain", "s3://lake/a.csv"]) == 1
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("pip install s3fs\n")) == (0, 2)


def test_an_unknown_scheme(pca):
    pca.fails("explain nonesuch://lake/a.csv", "nonesuch://lake/a.csv", "not known")
