"""The official tests that are known to fail."""

from ctp_adapters.shared.deviations import FLOOR_DIVISION

DEVIATIONS = (*FLOOR_DIVISION,)
