"""The benchmarks: each module here has a main() that prints one topic as Markdown."""
