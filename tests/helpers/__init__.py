"""The Python that several suites of tests share, and that the benchmarks use too."""
