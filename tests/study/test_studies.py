import csv
import json
import re
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import ROOT, UAVMEC, simulate

from uavmec import __version__, load_scenario
from uavmec.cli.main import main
from uavmec.learn.job import CHECKPOINT
from uavmec.study.papers import gu, huo
from uavmec.study.store import study_folder

TINY = ["--set=episode_slots=20", "--episodes=3", "--seeds=2"]
LEARNING = ["--learn=validation_episodes=2", "--learn=matd3.worlds=8", "--learn=matd3.batch=16"]


def study(capsys, *words):
    code = main([*map(str, words), "--json"])
    shown = capsys.readouterr()
    assert code == 0, shown.err
    return json.loads(shown.out), shown.err


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_compare_pairs_every_kind_of_method_and_reports_in_every_form(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    hostile = "=1+<b>$x_$"
    shutil.copytree(ROOT / "models" / "access", hostile)
    own = f"{ROOT / 'examples' / 'my_policy.py'}:BacklogTimesRate"
    words = [
        "compare",
        "access",
        f"--methods=maddpg,{own}",
        f"--methods={hostile}",
        *TINY,
        *LEARNING,
    ]
    words += ["--steps=250", "--seed=7"]
    found, _ = study(capsys, *words)
    out, scenario = Path("runs/compare-access"), load_scenario("access", ["episode_slots=20"])
    by_method = {one["method"]: one for one in found["results"]}
    assert list(by_method) == [
        "maddpg",
        own,
        hostile,
        "max-weight",
        "search",
        "priority",
        "local-only",
    ]
    assert (found["seeds"], found["uavmec"]) == ([7, 8], __version__)

    costs = {
        name: [simulate(scenario, name, 3, seed=seed)["cost"] for seed in (7, 8)]
        for name in (own, "search")
    }
    assert by_method[own]["cost"]["mean"] == pytest.approx(np.mean(costs[own]))
    paired = np.sqrt(np.prod(costs[own]) / np.prod(costs["search"]))
    assert by_method[own]["cost_over"]["search"]["mean"] == pytest.approx(paired)
    runs = rows(out / "runs.csv")
    trained = simulate(scenario, str(out / runs[0]["folder"]), 3, seed=7)  # its ONNX bundle
    assert float(runs[0]["cost"]) == pytest.approx(trained["cost"], rel=1e-3)
    assert len(runs) == 14 and rows(out / "summary.csv")[2]["method"] == f"'{hostile}"
    assert rows(out / "curves.csv")[-1]["step"] == "250"

    page = (out / "report.html").read_text()
    assert "<b>" not in page and "=1+&lt;b&gt;$x_$" in page
    assert re.findall(r'(?:src|href)="(.{22})', page) == ["data:image/png;base64,"] * 3
    for name in ("means", "gaps", "learning"):
        assert (out / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (out / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")

    # A changed bundle and a user's class run again; nothing else does.
    with Path(hostile, "manifest.json").open("a") as manifest:
        manifest.write("\n")
    assert main(words) == 0
    shown = capsys.readouterr()
    assert "14 trials in runs/compare-access, of which 10 are done" in shown.err
    assert f"{by_method['search']['cost']['mean']:.3f} ± " in shown.out and "to search" in shown.out


@pytest.mark.slow
def test_a_study_goes_on_after_ctrl_c_and_a_kill_and_equals_one_on_ray(tmp_path, capsys):
    words = [
        "compare",
        "access",
        "--methods=matd3",
        "--no-yardsticks",
        *TINY,
        *LEARNING,
        "--steps=500",
    ]
    words += ["--learn=checkpoint_s=0.3"]
    here, last_saved = tmp_path / "here", 0
    for number, code in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        with subprocess.Popen([*UAVMEC, *words, f"--out={here}"]) as running:
            while running.poll() is None and saved_at(here) <= last_saved:
                time.sleep(0.02)
            workers = psutil.Process(running.pid).children()
            running.send_signal(number)
        assert running.returncode == code and not (here / "report.html").exists()
        while any(map(is_alive, workers)):  # they end with the study
            time.sleep(0.05)
        last_saved = saved_at(here)
    resumed, _ = study(capsys, *words, f"--out={here}")
    command, hosts = [*UAVMEC, *words, f"--out={tmp_path / 'ray'}", "--ray=local", "--json"], set()
    with psutil.Popen(command, stdout=subprocess.PIPE) as running:
        while running.poll() is None:
            with suppress(psutil.Error):
                ours = {running.pid, *(one.pid for one in running.children(recursive=True))}
                listening = [one for one in psutil.net_connections() if one.status == "LISTEN"]
                hosts |= {one.laddr.ip for one in listening if one.pid in ours}
            time.sleep(0.5)
        on_ray = json.load(running.stdout)
    assert {host.removeprefix("::ffff:") for host in hosts} == {"127.0.0.1"}
    assert resumed["results"] == on_ray["results"] and not saved_at(here)
    assert rows(here / "curves.csv") == rows(tmp_path / "ray" / "curves.csv")
    assert len(list(tmp_path.glob("ray/trials/*/terminal-*.onnx"))) == 2


def test_a_ray_address_where_nothing_listens_is_named(tmp_path, capsys):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        ray = f"--ray=127.0.0.1:{unused.getsockname()[1]}"
        assert main(["compare", "access", "--methods=random", ray, f"--out={tmp_path}"]) == 2
    assert "no cluster answers there" in capsys.readouterr().err


def saved_at(out):
    return max((path.stat().st_mtime_ns for path in out.glob(f"trials/*/{CHECKPOINT}")), default=0)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_sweep_moves_keys_together(tmp_path, capsys):
    words = ["sweep", "access", "--over=terminals.count=20,5", "--along=uavs.count=4,1", *TINY]
    found, _ = study(capsys, *words, "--methods=random", f"--out={tmp_path}")
    (row,) = (
        one
        for one in found["results"]
        if (one["point"], one["method"]) == ("terminals.count=5", "random")
    )
    scenario = load_scenario("access", ["episode_slots=20", "terminals.count=5", "uavs.count=1"])
    costs = [simulate(scenario, "random", 3, seed=seed)["cost"] for seed in (0, 1)]
    assert row["cost"]["mean"] == pytest.approx(np.mean(costs))
    assert (tmp_path / "figures" / "sweep.pdf").exists()


@pytest.mark.slow
def test_a_learners_setting_is_swept_with_a_run_for_each_value(tmp_path, capsys):
    words = [
        "sweep",
        "access",
        "--over=matd3.actor_layers=[8],[16, 4]",
        "--methods=matd3",
        *TINY,
        *LEARNING,
    ]
    study(capsys, *words, "--seeds=1", "--steps=5", "--no-yardsticks", f"--out={tmp_path}")
    manifests = [
        json.loads((tmp_path / row["folder"] / "manifest.json").read_text())
        for row in rows(tmp_path / "runs.csv")
    ]
    assert [one["training"]["settings"]["matd3"]["actor_layers"] for one in manifests] == [
        [8],
        [16, 4],
    ]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("compare access --methods mfac", "no method 'mfac' for access"),
        ("compare access --methods matd3,", "no method ''"),
        ("compare fleet --methods nowhere.py:Mine", "there is no nowhere.py"),
        ("compare access --learn matd3.discont=0.5", "matd3.discount"),
        ("compare access --methods random --learn matd3.discount=0.5", "no learner"),
        ("compare access --jobs 2 --ray auto", "not allowed"),
        ("sweep access --over terminals.cuont=1,2", "terminals.count"),
        ("sweep access --over terminals.count=", "from 1 to 100 values"),
        ("sweep access --over terminals.count=5,0", "at terminals.count=0"),
        ("sweep access --over terminals.count=5,5", "twice"),
        ("sweep access --over area_m=500,600 --along uavs.count=1", "give 2"),
        ("sweep access --over area_m=500 --over uavs.count=1", "--along"),
        ("sweep access --over matd3.discount=0.5,0.6 --train-once", "leave out --train-once"),
        (
            "sweep access --over terminals.count=5,6 --methods td3 --train-once",
            "one terminals.count",
        ),
        ("sweep fleet --over flight.headings=6,8 --train-once", "flight.headings"),
        ("reproduce gu --set uavs.count=5", "sweeps uavs.count"),
        ("reproduce huo --quick --full", "not allowed"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(tmp_path, capsys, words, named):
    assert main([*words.split(), f"--out={tmp_path / 'out'}"]) == 2
    assert named in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_study_keeps_off_other_files_other_studies_and_damaged_results(tmp_path, write, capsys):
    words = ["compare", "access", "--methods=random", "--no-yardsticks", *TINY, "--seeds=1"]
    mine = write("mine/report.html", "mine")
    assert main([*words, f"--out={mine.parent}"]) == 2 and mine.read_text() == "mine"
    with study_folder(tmp_path / "out"):
        assert main([*words, f"--out={tmp_path / 'out'}"]) == 2
    assert "another study is running" in capsys.readouterr().err
    write("out/figures/mine.png", "mine")
    study(capsys, *words, "--methods=max-weight", f"--out={tmp_path / 'out'}")
    study(capsys, *words, f"--out={tmp_path / 'out'}")
    left = {path.name for path in tmp_path.glob("out/figures/*")}
    assert left == {"means.pdf", "means.png", "mine.png"}  # no plot of the study before
    (result,) = tmp_path.glob("out/trials/random*/result.json")
    for content, message in (("{", "damaged"), ("[]", "damaged"), ('{"format": 2}', "upgrade")):
        result.write_text(content)
        assert main([*words, f"--out={tmp_path / 'out'}"]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("paper", "figures", "changes"),
    [
        ("huo", range(3, 9), LEARNING),
        (
            "gu",
            range(3, 13),
            ["--set=area_m=300", "--learn=mfac.updates_per_step=0.2", "--learn=validations=2"],
        ),
    ],
)
@pytest.mark.slow
def test_reproduce_draws_every_figure_and_judges_claims_on_each(
    tmp_path, capsys, paper, figures, changes
):
    words = ["reproduce", paper, "--quick", "--steps=200", "--seeds=1", "--episodes=4", *changes]
    found, _ = study(capsys, *words, "--set=episode_slots=10", f"--out={tmp_path}")
    assert {path.stem for path in tmp_path.glob("figures/*.pdf")} == {f"fig{n}" for n in figures}
    assert {claim["figure"] for claim in found["claims"]} == set(map(str, figures))
    assert {claim["verdict"] for claim in found["claims"]} == {"unclear"}
    assert sum(claim["mean"] is not None for claim in found["claims"]) > 20
    assert len(rows(tmp_path / "claims.csv")) == len(found["claims"])


@pytest.mark.parametrize(("name", "episodes"), [("huo", 20_000), ("gu", 1_000)])
def test_full_has_the_papers_budgets(name, episodes):
    paper = {"huo": huo, "gu": gu}[name]
    jobs = [
        one.job
        for one in paper.plan(paper.EFFORTS["full"], [], "")
        if one.job and one.task == "test"
    ]
    for job in jobs:
        own = job.settings.matd3 if name == "huo" else job.settings.mfac
        assert job.budget.steps * own.worlds / job.scenario.episode_slots == episodes
        assert not job.variants and (name == "huo" or own.actor_layers == (1024, 512, 256))
    assert len(jobs) >= 40
