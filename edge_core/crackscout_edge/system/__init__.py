"""Files, threads, progress, errors and settings."""
