"""Source, inference, filter and sync as one headless service."""
