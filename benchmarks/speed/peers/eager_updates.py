"""MATD3 as one would first write it in torch: one shared actor, and twin critics of the team.

Its networks have the very sizes and layers of ours, which are its argument.
"""

import copy
import itertools
import json
import sys

import torch
from torch import nn

from benchmarks.speed.peers import shapes
from benchmarks.speed.timing import time_when_asked

torch.set_num_threads(1)
torch.manual_seed(1)
ours = json.loads(sys.argv[1])
seen, known = ours["actor_inputs"], ours["critic_inputs"] // shapes.AGENTS - shapes.ACTIONS


def network(inputs, outputs, layer_norm=False):
    layers = []
    for before, after in itertools.pairwise([inputs, *shapes.LAYERS]):
        layers += [nn.Linear(before, after), *[nn.LayerNorm(after)] * layer_norm, nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(shapes.LAYERS[-1], outputs))


def joined(features, actions):
    return torch.cat([features, actions], dim=-1).flatten(1)


def descend(optimiser, network, loss):
    optimiser.zero_grad()
    loss.backward(inputs=list(network.parameters()))
    nn.utils.clip_grad_norm_(network.parameters(), 10.0)
    optimiser.step()


@torch.no_grad()
def blend(target, network):
    for slow, fast in zip(target.parameters(), network.parameters(), strict=True):
        slow.lerp_(fast, 0.05)


actor = network(seen, shapes.ACTIONS, ours["layer_norm"])
critics = nn.ModuleList(network(ours["critic_inputs"], 1) for _ in range(2))
actor_target, critic_targets = copy.deepcopy(actor), copy.deepcopy(critics)
actor_adam, critic_adam = (torch.optim.Adam(one.parameters(), 1e-3) for one in (actor, critics))
replay = [
    torch.randn(shapes.REPLAY_ROWS, *shape)
    for shape in ((shapes.AGENTS, known),) * 2 + ((shapes.AGENTS, shapes.ACTIONS), (1,))
]
updates = itertools.count()


def update():
    rows = torch.randint(shapes.REPLAY_ROWS, (shapes.BATCH,))
    features, next_features, actions, rewards = (column[rows] for column in replay)
    with torch.no_grad():
        following = torch.tanh(actor_target(next_features[..., :seen]))
        following += (0.05 * torch.randn_like(following)).clamp(-0.1, 0.1)
        future = joined(next_features, following)
        targets = rewards + 0.9 * torch.min(*(critic(future) for critic in critic_targets))
    taken = joined(features, actions)
    errors = (nn.functional.mse_loss(critic(taken), targets) for critic in critics)
    descend(critic_adam, critics, sum(errors))
    if next(updates) % shapes.POLICY_DELAY == 0:
        chosen = joined(features, torch.tanh(actor(features[..., :seen])))
        descend(actor_adam, actor, -critics[0](chosen).mean())
        blend(actor_target, actor)
    blend(critic_targets, critics)


time_when_asked(update)
