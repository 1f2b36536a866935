"""The container files, as far as they can be checked without an engine."""

import subprocess

import pytest
from ruamel.yaml import YAML
from support import ROOT

from uavmec import load_scenario
from uavmec.flight.airfield import FlightOptions, check_options
from uavmec.flight.duty import frame_of

DOCKER = ROOT / "docker"


def test_the_image_gets_all_that_the_build_reads():
    copies = [line.split()[1:-1] for line in (DOCKER / "Dockerfile").open() if line[:5] == "COPY "]
    copied = {name.split("/")[0] for names in copies for name in names}
    assert all((ROOT / name).exists() for names in copies for name in names)
    unneeded = {"benchmarks", "docs", "examples", "tests", "CHANGELOG.md"}
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    assert {name.split("/")[0] for name in tracked if name[0] != "."} - unneeded <= copied
    subprocess.run(["bash", "-n", DOCKER / "entrypoint.sh"], check=True)


def test_each_px4_of_the_compose_file_starts_on_its_uavs_pad_and_port():
    swarm, *vehicles = YAML(typ="safe").load(DOCKER / "compose.yaml")["services"].values()
    assert (ROOT / "launch" / swarm["command"][3]).is_file()
    given = dict(word.split(":=") for word in swarm["command"][4:])
    scenario, urls = load_scenario(ROOT / given["scenario"]), given["connect"].split()
    check_options(scenario, FlightOptions(given["backend"], connect=tuple(urls), arm=True))
    for px4, url, home_m in zip(vehicles, urls, scenario.uavs.positions_m, strict=True):
        assert (DOCKER / px4["build"]["dockerfile"]).is_file()
        assert url.endswith(f":{14540 + int(px4['command'][-1])}")
        place_m = frame_of(scenario).place_m(*map(float, px4["environment"].values()))
        assert place_m == pytest.approx([*home_m, 0.0], abs=0.5)
