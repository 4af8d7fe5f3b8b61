"""All that is written once against the standard, for the core and for every adapter.

A function here takes the namespace `xp` first, or a `Toolkit` if it needs more than the standard
gives. An adapter's table binds that with `partial`. The functions use no library's own API and
never write to an operand, so they stay lazy, differentiable and traceable. One that takes the
library's `native` function is a correction of it.
"""
