import numpy as np
import pytest
from scipy.spatial.distance import cdist

from uavmec.physics import draws
from uavmec.physics.grid import make_grid, near
from uavmec.physics.moves import move_order


@pytest.mark.parametrize("reach_m", [0.0, 7.0, 90.0, 5000.0])
@pytest.mark.parametrize("count", [1, 33, 900])
def test_the_grid_misses_nobody_within_reach_and_names_few_beyond_it(count, reach_m):
    places_m = np.random.default_rng(count).uniform(-50, 1050, (count, 2)).round(-1)
    places_m[-1] = np.nan if count > 1 else 0.0
    grid, within = (
        make_grid(*places_m.T.copy(), 1000.0, reach_m),
        cdist(places_m, places_m) <= reach_m,
    )
    found = [near(grid, index, np.empty(count, np.int64)).tolist() for index in range(count)]
    for row, others in zip(within, found, strict=True):
        assert set(np.flatnonzero(row)) <= set(others) and len(set(others)) == len(others)
    assert sum(map(len, found)) <= 6 * within.sum() + 10 * count


@pytest.mark.parametrize("count", [1, 2, 20, 700])
def test_uavs_take_their_turns_in_the_order_of_their_lots(count):
    keys = (draws.entity_key(5, draws.MOVE_ORDER, 9, uav) for uav in range(count))
    lots = [draws.uniform(key, 0) for key in keys]
    assert move_order(count, 5, 9).tolist() == np.argsort(lots).tolist()
