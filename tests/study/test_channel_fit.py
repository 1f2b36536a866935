import json

import numpy as np
import pytest

from uavmec import UserError, load_scenario
from uavmec.cli.main import main
from uavmec.study.channel_fit import fit_channel


def measured(seed, rows=600, nearest_m=20, furthest_m=900):
    random = np.random.default_rng(seed)
    ranges_m = np.geomspace(nearest_m, furthest_m, rows)
    return ranges_m, 42 + 27 * np.log10(ranges_m) + random.normal(0, 5, rows), random


def saved(write, *columns, header="distance_m,path_loss_db"):
    rows = (",".join(f"{cell:.4f}" for cell in row) for row in zip(*columns, strict=True))
    return write("log.csv", "\n".join([header, *rows]))


def test_the_fit_finds_the_truth_within_its_interval_and_is_not_called_poor(write):
    fits = [fit_channel(saved(write, *measured(seed)[:2])) for seed in range(60)]
    assert sum(abs(one["exponent"] - 2.7) < one["exponent_95"] for one in fits) >= 54
    assert not any(one["poor"] for one in fits)
    means = [np.mean([one[key] for one in fits]) for key in ("gain_at_1m_db", "shadowing_db")]
    assert means == pytest.approx([-42, 5], rel=0.01)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda d, loss, random: (d[::50], loss[::50]), "independent rows"),
        (lambda d, loss, random: (d[:30], loss[:30]), "wider range"),
        (lambda d, loss, random: (d, random.permutation(loss)), "explains only"),
        (lambda d, loss, random: (d, loss + 40 * np.log10(d / 200).clip(0)), "one slope"),
        (lambda d, loss, random: (d, loss + 30 * (random.random(len(d)) < 0.1)), "not log-normal"),
        (lambda d, loss, random: (d, loss.clip(max=115)), "receiver's floor"),
    ],
)
def test_a_poor_fit_says_why(write, spoil, words):
    fit = fit_channel(saved(write, *spoil(*measured(0))))
    assert fit["poor"] and words in " ".join(fit["faults"])


def test_rows_that_share_their_shadowing_widen_the_interval(write):
    ranges_m, loss_db, random = measured(0)
    slow_db = 42 + 27 * np.log10(ranges_m) + random.normal(0, 5, 60).repeat(10)
    header = "time,distance_m,path_loss_db"
    quick, slow = (
        fit_channel(saved(write, range(600), ranges_m, one, header=header))["exponent_95"]
        for one in (loss_db, slow_db)
    )
    assert slow > 2.5 * quick


def test_the_command_prints_a_scenarios_lines_from_any_kind_of_log(write, capsys):
    ranges_m, loss_db, _ = measured(0)
    log = saved(write, ranges_m / 1e3, 20 - loss_db, header="Distance (km),RSSI [dBm]")
    assert main(["channel", "fit", str(log)]) == 0
    assert "# gain_at_1m_db needs --tx-dbm\n  exponent: 2.6" in capsys.readouterr().out
    assert main(["channel", "fit", str(log), "--tx-dbm", "20"]) == 0
    scenario = load_scenario(write("site.yaml", "kind: access\n" + capsys.readouterr().out))
    ends_m = np.outer([0.6, 0, 0.8, 0, 0, 0], ranges_m) + 7
    gains = saved(write, *ends_m, -loss_db, header="tx_x,tx_y,tx_z,rx_x,rx_y,rx_z,gain_db")
    assert main(["channel", "fit", str(gains), "--json"]) == 0
    fit = json.loads(capsys.readouterr().out)
    assert scenario.channel.exponent == pytest.approx(fit["exponent"], abs=0.011)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("distance_m,loss_db\n" + "10,60\n" * 9, "two distances"),
        ("distance_m,loss_db\n10,60\n0,70\n", "line 3: distance_m is '0'"),
        ("distance_m,loss_db\n10,-60\n", "line 2: loss_db is '-60'"),
        ("x,loss_db\n10,60\n", "no column distance_m"),
        ("distance_m,power\n10,60\n", "no header with a path_loss_db"),
    ],
)
def test_a_log_that_cannot_be_fitted_is_refused(write, text, words):
    with pytest.raises(UserError, match=words):
        fit_channel(write("log.csv", text))
