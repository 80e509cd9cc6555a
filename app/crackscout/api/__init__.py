"""The public calls, a file for each area."""
