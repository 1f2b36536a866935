"""mobile-env's small scenario with 10 users, under random actions that are drawn beforehand."""

import itertools
import json

from mobile_env.core.base import MComCore
from mobile_env.core.entities import UserEquipment
from mobile_env.scenarios.small import MComSmall

from benchmarks.speed.timing import per_second

small = MComSmall()
users = [UserEquipment(index, **small.default_config()["ue"]) for index in range(10)]
env = MComCore(list(small.stations.values()), users, {"seed": 1})
actions = itertools.cycle([env.action_space.sample() for _ in range(997)])
env.reset()
rate = per_second(lambda: env.reset() if env.time_is_up else env.step(next(actions)))
print(json.dumps({"per_s": rate}))
