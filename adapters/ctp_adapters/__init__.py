"""ctp's built-in adapters. All of this is private: reach it through `ctp.namespace`."""

from ctp_adapters import _old_pickles

_old_pickles.install()
