import pytest

from pca_cli.core.recipe import Recipe
from pca_cli.pipeline.machine import Machine
from pca_cli.pipeline.plan import Shape, plan_fit
from pca_cli.pipeline.settings import Resources


@pytest.mark.parametrize(
    "shape, options, revisit, expected",
    [
        (Shape(100, 10**6, "slowly"), {}, False, (True, "nothing")),
        (Shape(100, 10**6, "slowly"), {}, True, (True, "while there is room")),
        (Shape(100, 10**6, "quickly"), {}, True, (True, "nothing")),
        (Shape(100, 10**6, "never"), {}, False, (True, "nothing")),
        (Shape(100, 10**6, "never", doubtful=True), {}, False, (True, "everything")),
        (Shape(100, 10**6, "never"), {"method": "ica"}, False, (True, "everything")),
        (Shape(100, 500, "never"), {}, False, (True, "everything")),
        (Shape(100, 50, "slowly"), {}, False, (False, "everything")),
        (Shape(3000, 9000, "slowly"), {}, False, (False, "everything")),
        (Shape(3000, 20_000, "slowly"), {"components": 10}, False, (False, "everything")),
        (Shape(3000, 20_000, "slowly"), {"components": 500}, False, (True, "nothing")),
        (Shape(3000, 10**6, "slowly"), {"components": 10}, False, (True, "nothing")),
        (Shape(3000, 10**6, "slowly"), {}, False, (True, "nothing")),
        (Shape(30_000, 10**6, "slowly"), {}, False, (False, "everything")),
        (Shape(100, 10**6, "slowly"), {"method": "kernel"}, False, (False, "while there is room")),
    ],
)
def test_the_route(shape, options, revisit, expected):
    plan = plan_fit(shape, Recipe.of(**options), revisit, Resources(machine=Machine(2, 8e9)))
    assert (plan.moments, plan.keep) == expected


@pytest.mark.parametrize(
    "groups, files",
    [
        (
            "0::/pod/job",
            {"pod/memory.max": "500000000", "pod/job/memory.max": "max", "pod/job/cpu.max": "50000 100000"},
        ),
        (
            "4:memory:/\n3:cpu,cpuacct:/",
            {
                "memory/memory.limit_in_bytes": "500000000",
                "cpu,cpuacct/cpu.cfs_quota_us": "100000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_the_defaults_respect_a_container(scratch, groups, files):
    for name, text in {
        "proc/self/cgroup": groups,
        **{f"sys/fs/cgroup/{name}": text for name, text in files.items()},
    }.items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_text(text + "\n")
    resources = Resources(machine=Machine.here(str(scratch)))
    assert (resources.threads, resources.memory) == (1, 100_000_000)
