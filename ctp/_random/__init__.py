"""The arithmetic behind `ctp.random`, written once against the standard.

Words are int32 throughout, read as unsigned: PyTorch has no uint32 arithmetic, and JAX by default
no 64-bit types. Every detail here decides the stream, which is part of the contract.
"""
