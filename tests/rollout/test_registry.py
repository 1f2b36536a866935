import errno
import itertools
import os

import pytest
from rollouts import history, run_until, running, stage, start, swarm_on, verdict, version_of
from support import ROOT

from uavmec import UserError
from uavmec.rollout.registry import Registry
from uavmec.rollout.shelf import FolderShelf, MemoryShelf

SHIPPED = ROOT / "models" / "access"


class Killed(BaseException):
    pass


def test_a_kill_at_any_step_of_a_write_leaves_the_old_state_or_the_new(tmp_path, monkeypatch):
    stages_seen, fsync = set(), os.fsync
    for steps in itertools.count():
        monkeypatch.setattr(os, "fsync", lambda descriptor: None)
        home = FolderShelf(tmp_path / str(steps))
        swarm, left = (
            swarm_on("max-weight", changes=["terminals.count=2"], home=home),
            iter(range(steps)),
        )

        def dying(descriptor, left=left):
            if next(left, None) is None:
                raise Killed
            fsync(descriptor)

        monkeypatch.setattr(os, "fsync", dying)
        try:
            start(swarm, SHIPPED)
            swarm.operator().order("promote")
            break
        except Killed:
            monkeypatch.setattr(os, "fsync", lambda descriptor: None)
        swarm.boot("ground")
        stages_seen.add(history(swarm)[-2])
        swarm.run_slots(5)
        assert running(swarm) == {swarm.operator().ask("status")["versions"]["terminal"]["stable"]}
    assert stages_seen == {"live", "shadow", "promoted"}


def test_on_a_full_disk_nothing_changes_a_trial_lapses_and_nodes_serve_on(monkeypatch):
    swarm = swarm_on("longest-queue")
    start(swarm, SHIPPED)
    run_until(swarm, lambda: stage(swarm) == "trial")
    before = dict(swarm.home.files)

    def full(*given):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr(MemoryShelf, "write", full)
        with pytest.raises(UserError, match="No space left"):
            swarm.operator().order("promote")
        swarm.run_slots(70)
        for _ in range(20):
            swarm.run_slots(1)
            assert running(swarm) == {"longest-queue"}
        assert "No space left" in swarm.operator().ask("status")["trouble"]
    assert swarm.home.files == before
    assert verdict(swarm)["what"] == "promoted" and not swarm.operator().ask("status")["trouble"]


def test_history_only_grows_and_damage_is_named(tmp_path):
    swarm = swarm_on("max-weight", home=FolderShelf(tmp_path))
    first = tmp_path / "ground" / "history" / "00000001.json"
    content = first.read_bytes()
    start(swarm, SHIPPED)
    swarm.operator().order("promote")
    assert first.read_bytes() == content
    (tmp_path / "ground" / "packages" / version_of(SHIPPED)).write_bytes(b"x")
    with pytest.raises(UserError, match="damaged or missing"):
        swarm.boot("ground")
    newer = content.replace(b'"format":1', b'"format":2,"more":1')
    for written, message in ((content[:-9], "damaged"), (b"[]", "damaged"), (newer, "upgrade")):
        first.write_bytes(written)
        with pytest.raises(UserError, match=message):
            Registry(FolderShelf(tmp_path / "ground"))
    first.unlink()
    with pytest.raises(UserError, match=r"00000001\.json is missing"):
        Registry(FolderShelf(tmp_path / "ground"))


def test_a_home_of_another_scenario_or_another_party_is_refused_and_left_as_it_is():
    for policy in ("shipped", "follow"):
        home = swarm_on(policy, "swarm", ["uavs.count=1"]).home
        before = dict(home.files)
        with pytest.raises(UserError, match="of another scenario"):
            swarm_on("shipped", "fleet", ["uavs.count=1"], home=home)
        assert home.files == before
    copied = MemoryShelf({"operator/keys.json": before["operator/keys.json"]})
    with pytest.raises(UserError, match="not its ground's"):
        swarm_on("shipped", home=copied)
    assert list(copied.files.values()) == [before["operator/keys.json"]]
