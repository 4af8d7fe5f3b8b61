"""Functions written once against the standard, for every adapter that lacks them.

Each takes the namespace as its first argument, which a table binds with `partial`. They use no
library's own API, never assign to an array, and read no values unless the result's shape depends
on them, so they stay lazy, differentiable and traceable. A function that takes the library's
`native` one and returns a `Function` is a correction of it.
"""
