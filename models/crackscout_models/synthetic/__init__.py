"""Drawn concrete with exact truth, for training, the demo and tests."""
