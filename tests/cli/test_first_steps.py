import json
import os
import subprocess

import pytest
from support import ROOT, UAVMEC, simulate

from uavmec import load_scenario
from uavmec.cli.main import main


@pytest.mark.parametrize("kind", ["access", "fleet", "swarm"])
def test_a_new_scenario_is_the_built_in_one_with_every_key_ready_to_change(kind, tmp_path, capsys):
    path = tmp_path / "site.yaml"
    assert main(["init", str(path), "--kind", kind]) == 0
    assert load_scenario(path) == load_scenario(kind)
    assert load_scenario(path, ["area_m=3000"]) == load_scenario(kind, ["area_m=3000"])
    path.write_text(text := path.read_text().replace("# exponent: 3", "exponent: 2.5"))
    assert load_scenario(path).channel.exponent == 2.5
    assert main(["init", str(path)]) == 2 and path.read_text() == text
    capsys.readouterr()
    assert main(["check", kind, "--policy", "shipped", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["warnings"] == []


@pytest.mark.parametrize(
    ("kind", "change", "words"),
    [
        ("access", "terminals.arrival_mb=20", "no policy can compute over"),
        ("swarm", "terminals.arrival_mb=40", "no policy can compute over"),
        ("swarm", "terminals.arrival_mb=14", "follow computes only"),
        ("fleet", "tasks.deadline_s=0.002", "under any policy"),
        ("fleet", "tasks.deadline_s=0.5", "of deadlines"),
    ],
)
def test_check_warns_of_a_load_that_is_too_high(kind, change, words, capsys):
    assert main(["check", kind, "--set", change]) == 0
    assert words in capsys.readouterr().out.partition("warning: ")[2]


@pytest.mark.parametrize("kind", ["access", "swarm"])
@pytest.mark.parametrize(
    "change", ["uavs.cpu_ghz=1", "terminals.max_power_w=0.01", "bs.admissions=9"]
)
def test_no_policy_computes_more_than_the_limit_that_check_names(kind, change, capsys):
    changes = [change, "terminals.arrival_mb=60", "episode_slots=100"]
    main(["check", kind, *(f"--set={one}" for one in changes), "--json"])
    limit_mb, scenario = (
        json.loads(capsys.readouterr().out)["limit_mb"],
        load_scenario(kind, changes),
    )
    best_mb = max(
        simulate(scenario, one, 16, delays=False)["completed_mb"]
        for one in ("best-channel", "max-weight")
    )
    assert 0.4 * limit_mb < best_mb <= limit_mb


def test_a_bundle_that_does_not_fit_is_refused_with_both_shapes(capsys):
    assert main(["check", "swarm", "--policy", str(ROOT / "models" / "fleet")]) == 2
    assert "has no terminal actor" in capsys.readouterr().err
    assert main(["check", "fleet", "--policy", str(ROOT / "models" / "swarm")]) == 2
    assert "inputs and takes 3 outputs, but its actor has 40 and 3" in capsys.readouterr().err
    assert main(["check", "fleet", "--policy", "shipped", "--set", "flight.headings=8"]) == 2
    assert "(12, 7, 4), but" in (errors := capsys.readouterr().err) and "(8, 7, 4)" in errors


def test_the_doctor_finds_what_is_broken_and_nothing_else(write, tmp_path):
    write("broken/shapely.py", "import os; os.abort()")
    changes = {"PYTHONPATH": str(tmp_path / "broken"), "ROS_DISTRO": "humble"}
    changes["XDG_STATE_HOME"] = str(write("file", ""))
    for more, broken in (({}, set()), (changes, {"libraries", "ROS 2", "folders"})):
        done = subprocess.run(
            [*UAVMEC, "doctor", "--json"], env=os.environ | more, capture_output=True
        )
        findings = json.loads(done.stdout)["findings"]
        assert {one["name"] for one in findings if one["state"] == "broken"} == broken, findings
        assert done.returncode == bool(broken) and all(
            one["remedy"] or one["state"] == "ok" for one in findings
        )
