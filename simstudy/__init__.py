"""Reproducible simulation studies."""
