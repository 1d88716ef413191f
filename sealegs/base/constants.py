"""Scales, intervals and limits that several packages share. Free of NumPy, like `conventions`."""

MAX_FMS = 20.0  # a self-report, on the Fast Motion Sickness scale
SICK_FMS = 8.0  # a report of this or more counts as sick
MAX_MSSQ = 54.0  # susceptibility, by the short questionnaire

TICKS_PER_S = 10  # how often a wearer's state is brought up to date
TICK_S = 1 / TICKS_PER_S
TRIAL_S = 8.0
SILENT_S = 2.0  # virtual motion that has not been heard for this long has stopped
FORGET_AFTER_S = 900.0  # an app that is silent for this long has gone
MAX_TIME_S = 1e11  # a larger timestamp is not in seconds

MAX_DEVICES = 64  # apps that one run serves at a time
MAX_DEVICES_PER_HOST = 16

MAX_SENSORS = 3  # that one network reads
STREAM_STEPS = 20  # a `stream` network sees this many one-second steps
STREAM_Z_LIMIT = 5.0
MAX_STEP_FEATURES = 32
MAX_GAP_S = 0.5  # shorter gaps in a sensor's poses are bridged by interpolation
