"""Benchmarks loopcat against other tools. The entry points are bench/run and bench/report."""
