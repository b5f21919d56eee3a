"""gpuworth compare, on invented runs."""

import pytest
from invented import CPU, GPU, laptop, record, save, words


@pytest.fixture
def compare(gpuworth):
    """Each run is a list of records, or a whole file's content."""

    def run(runs, *arguments, **options):
        contents = [{"records": each} if isinstance(each, list) else each for each in runs]
        files = [save(gpuworth.folder, f"run{i}.json", **each).name for i, each in enumerate(contents)]
        return gpuworth("compare", *files, *arguments, **options)

    return run


def steps(*seconds, side=CPU, **changes):
    return [record(side, 2**i, each, **changes) for i, each in enumerate(seconds)]


def test_ratios_follow_the_rule_of_the_verdict(compare):
    runs = [steps(1, 1, 1, 1), steps(0.5, 3, 0.95, [0.1, 0.5, 9])]
    text = words(compare(runs))
    assert "Case by case batch eigen/4 1 2.0x faster 2 3.0x slower 4 1.1x= 8 2.0x=" in text
    assert "B is faster in 1, slower in 1 and too close to call in 2" in text
    assert compare(runs, "--format", "json").stdout.count('"change":"too_close"') == 4


def test_two_machines_line_up_by_their_fastest(compare):
    old = {"records": steps(4) + steps(2, backend="onednn"), "versions": {"driver": "470", "Eigen": "3.4"}}
    faster = {**CPU, "threads": 16, "device_name": "Newer CPU"}
    new = {"records": steps(0.5, side=faster, conditions={"power_source": "battery"})}
    text = words(compare([old, {**new, "versions": {"driver": "550", "Eigen": "3.4"}}]))
    for piece in (
        "1 2.00 s 500 ms 4.0x faster",
        "cpu: Invented CPU in A; Newer CPU in B",
        "driver: 470 in A; 550 in B",
        "power: none in A; battery in B",
        "Only in A: mlp:4-2, training, onednn (4 threads), batch 1",
        "Only in B: mlp:4-2, training, eigen (16 threads), batch 1",
    ):
        assert piece in text
    assert "Eigen:" not in text


def test_each_later_run_meets_the_first(compare):
    text = words(compare([steps(1), steps(0.5), steps(0.25)]))
    assert "C (run2.json) against A (run0.json)" in text and "2.0x faster" in text and "4.0x faster" in text


def test_the_gpu_of_one_run_against_the_cpu_of_another(compare):
    mine, theirs = steps(1, 1) + steps(9, 9, side=GPU), steps(0.01, 0.01) + steps(2, 0.25, side=GPU)
    text = words(compare([mine, theirs], "--gpu-vs-cpu"))
    assert "worth it from batch 2, with the data already on it: 4.0x" in text
    assert "on B.gpu0" in text and "on gpu0" not in text and "in its own machine" in text
    assert "run1.json has no GPU result" in compare([theirs, steps(1)], "--gpu-vs-cpu", status=2).stderr


@pytest.mark.parametrize(
    ("later", "percent", "status", "message"),
    [
        (steps(1.3, 1), "20", 1, "batch 1, eigen (4 threads): 1.30 s against 1.00 s, 30.0% longer"),
        (steps(1.3, 1), "30%", 0, "No case regressed by more than 30%"),
        (steps(1.08, 1), "5", 1, "8.0% longer"),
        (steps([0.1, 1.5, 9], 0.1), "0", 0, "No case regressed"),
        (steps(1), "5", 0, "Only in A"),
        (steps(1, status="wrong", reason="off by 1"), "5", 1, "batch 1, eigen (4 threads): wrong"),
        (steps(1, workload="mlp:8-2"), "5", 1, "none could be checked"),
    ],
)
def test_regressions(compare, later, percent, status, message):
    assert message in words(compare([steps(1, 1), later], "--fail-on-regression", percent, status=status))
    compare([steps(1, 1), later], status=0)


@pytest.mark.parametrize(
    ("count", "arguments", "message"),
    [
        (1, [], "from 2 to 26"),
        (1, ["absent.json"], "absent.json"),
        (2, ["--fail-on-regression", "nan"], "--fail-on-regression"),
        (2, ["--fail-on-regression=-1"], "--fail-on-regression"),
        (2, ["--fail-on-regression", "5", "--gpu-vs-cpu"], "cannot go with"),
        (2, ["--format", "csv"], "holds one run"),
        (2, ["-o", "run1.json"], "destroy"),
    ],
)
def test_bad_usage(compare, count, arguments, message):
    assert message in compare([steps(1)] * count, *arguments, status=2).stderr


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_text_from_a_file_stays_text(compare, form):
    text = compare([laptop(), laptop(device_name="<i>\x1b[2J" + "long " * 30)], "--format", form).stdout
    assert "long long" in text and "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 100 if form == "text" else "<i>" not in text
