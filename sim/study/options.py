"""How a series of choices is to be decoded. Free of NumPy, so `--help` can show it."""

from dataclasses import dataclass

DECODERS = ("light", "full", "subjective", "q-learning")
PUBLISHED_PARTICLES = 100_000


@dataclass(frozen=True)
class StudyOptions:
    epsilon: float | None  # None: the one with the most evidence
    p0: float
    seed: int
    decoder: str = "light"
    compare: bool = False  # run every decoder for its evidence
    particles: int = PUBLISHED_PARTICLES  # of every decoder but the light one
    burn_in: int | None = None  # trials; None: to suit the length
    max_lag: int | None = None
