"""Derivative rules, for the functions whose library has none or has a wrong one.

`attaching` is the one way in which a function gets a rule, for ctp and for `ctp.custom_derivative`.
`rules` lists those of the standard's functions, and an adapter's table names the ones it needs.

A rule of ctp's is linear in its tangents, takes any leading axes, and is written with functions
that have derivatives themselves. So it also gives the other mode, and every higher order.
"""
