"""Check what a backend claims, and compare arrays across backends."""

from ctp_conformance._closeness import assert_close
from ctp_conformance._own import run_conformance

__all__ = ["assert_close", "run_conformance"]
