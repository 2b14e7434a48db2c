"""Oarlock's benchmarks, each beside its peer. docs/performance.md gives the method."""
