"""A blimp's altitude hold, on its downward range sensor.

It is plain arithmetic, so that the station runs it on floats and batch trials on lanes.
"""

CRUISE_HEIGHT_M = 1.5

_HEIGHT_GAIN = 2.0
_CLIMB_GAIN = 8.0
_TRIM_GAIN = 0.06
_TRIM_MEMORY_S = 60.0  # the trim fades, so it cannot wind up without bound on the floor
_FILTER_S = 0.6


def hold_altitude(
    range_m: float, smoothed_m: float, trim: float, period_s: float
) -> tuple[float, float, float]:
    """The lift command, unclipped, then `smoothed_m` and `trim` for the next call.

    Start with the first range as `smoothed_m`, and a trim of 0.
    """
    climb_m_s = (range_m - smoothed_m) / (_FILTER_S + period_s)
    smoothed_m = smoothed_m + climb_m_s * period_s
    error_m = CRUISE_HEIGHT_M - smoothed_m
    trim = trim + (_TRIM_GAIN * error_m - trim / _TRIM_MEMORY_S) * period_s
    return _HEIGHT_GAIN * error_m - _CLIMB_GAIN * climb_m_s + trim, smoothed_m, trim
