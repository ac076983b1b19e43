"""The most that a user may ask for."""

MAX_SEED = 2**31 - 1
MAX_GENERATIONS = 100_000
MAX_RUNS = 1000
