"""The algorithms by name. Each is a learner and what it changes of that learner's settings."""

from collections.abc import Iterable
from typing import Any

from uavmec.errors import UserError
from uavmec.learn.settings import Settings
from uavmec.scenario.settings import Setting, flatten, parse_yaml, split_pair, validate

Changes = dict[str, Any]

_NO_ALN: Changes = {"layer_norm": False}
_NO_RO: Changes = {"orthogonalisation": "off"}
_NO_ANNEALING: Changes = {"anneal_penalty": False}
_PLAIN = _NO_ALN | _NO_RO | _NO_ANNEALING
# By section of the settings: `matd3` for terminals, `mfac` for UAVs. The first is the default.
ALGORITHMS: dict[str, dict[str, Changes]] = {
    "matd3": {
        "matd3-all": {},
        "matd3": _PLAIN,
        "matd3-aln": _NO_RO | _NO_ANNEALING,
        "matd3-ro": _NO_ALN | _NO_ANNEALING,
        "matd3-beta": _NO_ALN | _NO_RO,
        "maddpg": _PLAIN | {"twin_critics": False, "target_noise": 0, "policy_delay": 1},
        "td3": _PLAIN
        | {
            "actor": "central",
            "actor_layers": (128,),
            "actor_rate": 3e-3,
            "rank_softness": 0.3,
            "exploration_noise": 0.3,
        },
        "dsac": _PLAIN | {"learner": "dsac", "policy_delay": 1},
        "matd3-any": {
            "learner": "any",
            "vary_sizes": True,
            "actor_layers": (16,),
            "actor_rate": 2e-3,
            "exploration_noise": 0.2,
            "rank_softness": 0.05,
            "deferred_j_per_mb": 0.3,
            "reward": "cost",
            "penalty_start": 0,
            "penalty_floor": 0,
        },
    },
    "mfac": {
        "mfac": {},
        "maac": {"learner": "maac"},
        "mfdqn": {"learner": "mfdqn"},
        "mfac-paper": {},
    },
}
# Gu's network sizes and training constants.
GU_SIZES: Changes = {
    "actor_layers": (1024, 512, 256),
    "critic_layers": (1024, 512, 256, 128),
    "discount": 0.95,
    "target_mix": 0.002,
    "batch": 128,
    "replay": 20_000,
    "worlds": 1,
    "updates_per_step": 1,
    "final_rate_fraction": 1,
}
ALGORITHMS["mfac"]["mfac-paper"] = GU_SIZES | {"inputs": "gu"}
# This critic must learn top-K itself, which takes more width, more noise and a slower actor.
_WITH_JOINT_CRITIC: Changes = {
    "critic_layers": (128, 128),
    "critic_rate": 3e-3,
    "actor_rate": 2e-4,
    "critic_head_start": 500,
    "team_weight": 0.3,
    "exploration_noise": 0.4,
    "target_entropy": 0,
}
_SECTIONS_OF_KIND = {"access": ("matd3",), "fleet": ("mfac",), "swarm": ("matd3", "mfac")}
_IN_SWARM: dict[str, Changes] = {
    "matd3": {"worlds": 128, "updates_per_step": 2, "discount": 0.95, "team_weight": 0.2},
    "mfac": {
        "worlds": 128,
        "updates_per_step": 8,
        "discount": 0.85,
        "actor_loss": "boltzmann",
        "temperature_start": 0.05,
        "temperature_end": 0.003,
    },
}
_NOT_IN_SWARM = ("matd3-any", "maac")  # the one makes its own fields; the other has no UAV away


def algorithm_names(kind: str) -> dict[str, str]:
    """Those that train a kind of scenario, each with its section."""
    return {
        name: section
        for section in _SECTIONS_OF_KIND[kind]
        for name in ALGORITHMS[section]
        if kind != "swarm" or name not in _NOT_IN_SWARM
    }


def load_settings(
    kind: str, algorithm: str | None, pairs: Iterable[str] = ()
) -> tuple[str, Settings]:
    """The algorithm's full name and the settings. In `swarm`, `+` joins a name for each kind."""
    sections, owners = _SECTIONS_OF_KIND[kind], algorithm_names(kind)
    chosen = {section: next(iter(ALGORITHMS[section])) for section in sections}
    for name in algorithm.split("+") if algorithm else ():
        if name not in owners:
            raise UserError(
                f"--algo {name} does not train {kind}; choose from: {', '.join(owners)}"
            )
        chosen[owners[name]] = name
    tree = Settings().model_dump()
    known = [key for key, _ in flatten(tree, "", None)]
    usable = [key for key in known if "." not in key or key.split(".")[0] in sections]
    stated: dict[str, Setting] = {}
    for pair in pairs:
        key, text = split_pair(pair, "--learn")
        stated.update(flatten({key: parse_yaml(text, f"--learn {key}")}, "--learn", usable))
    for section, name in chosen.items():
        tree[section] |= (_IN_SWARM[section] if kind == "swarm" else {}) | ALGORITHMS[section][name]
    if "matd3.critic" in stated and stated["matd3.critic"].value == "joint":
        tree["matd3"] |= _WITH_JOINT_CRITIC
    settings = dict(flatten(tree, "the default", None)) | stated
    return "+".join(chosen.values()), validate(Settings, settings, "--learn")
