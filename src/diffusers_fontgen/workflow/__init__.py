"""Whole jobs: the one place that joins glyphs, pipelines and font files."""
