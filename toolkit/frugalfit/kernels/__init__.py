"""Arithmetic compiled with numba: arrays in, arrays out.

`compiling` has the decorators, `tiles` the vector type that the inner loops use, and
`logistic.likelihood` the layout of the data that most kernels take.
"""
