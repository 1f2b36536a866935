"""What the tests of rollouts share."""

from uavmec import load_scenario
from uavmec.agents.local import LocalSwarm
from uavmec.agents.run import Run
from uavmec.rollout.package import pack_bundle, unpack
from uavmec.rollout.settings import trial_settings
from uavmec.study import drill_cases

EDITS = {
    "weak": drill_cases._noisy(0.55),
    "same": drill_cases._SAME,
    "nan": drill_cases._NAN,
    "too-high": drill_cases._affine("1.0", "1.0"),
    "shortest-first": drill_cases._affine("-1.0", "1.0"),
}


def bundle(folder, name, kind="access", role="terminal", operators=None):
    drill_cases.write_edited(kind, role, operators or EDITS.get(name), folder / name)
    return folder / name


def version_of(path, role="terminal"):
    return unpack(pack_bundle(path)[role])[0].entry.version


def swarm_on(policy, kind="access", changes=(), seed=3, **more):
    swarm = LocalSwarm(Run(load_scenario(kind, changes), seed, 0), str(policy), **more)
    swarm.run_slots(3)
    return swarm


def start(swarm, path, *pairs, role="terminal", **details):
    settings = trial_settings(role, ["gate=false", *pairs])
    return swarm.operator().order("start", pack_bundle(path)[role], settings=settings, **details)


def run_until(swarm, condition, slots=1500):
    for _ in range(slots):
        if condition():
            return
        swarm.run_slots(1)
    raise AssertionError(history(swarm))


def stage(swarm):
    return (swarm.ground.rollouts.status()["rollout"] or {}).get("stage")


def verdict(swarm):
    run_until(swarm, lambda: stage(swarm) is None)
    swarm.run_slots(8)
    return swarm.ground.rollouts.stages.verdicts()[-1]


def history(swarm):
    return [event["what"] for event in swarm.operator().ask("history")["events"]]


def running(swarm):
    """The versions that made the terminals' last decisions."""
    return {agent.keeper.version for agent in swarm.agents.values() if hasattr(agent, "keeper")}
