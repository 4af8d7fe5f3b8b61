"""Random numbers that are the same on every backend, and are made on the device."""

from ctp.random._generator import Generator

__all__ = ["Generator"]

# Pickles name `ctp.random.Generator`.
Generator.__module__ = __name__
