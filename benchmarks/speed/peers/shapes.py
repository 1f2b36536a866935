"""The MATD3 that every learner is timed on. All share networks among the agents, their fastest."""

AGENTS, OBSERVED, ACTIONS = 10, 6, 2
LAYERS = [128, 128]
BATCH, REPLAY_ROWS = 256, 4096
POLICY_DELAY = 2
NAMES = [f"terminal_{index}" for index in range(AGENTS)]
