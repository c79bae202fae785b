"""Benchmarks relvt against stock Clang. docs/benchmarks.md gives the method and the results."""
