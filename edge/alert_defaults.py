"""Default alert thresholds, as probabilities. Free of NumPy, so `--help` can show them.

docs/forecast.md has the trade-off behind them.
"""

CAUTION = 0.4
WARNING = 0.7
HYSTERESIS = 0.1
