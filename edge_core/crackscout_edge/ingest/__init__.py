"""From files to upright pixels and capture metadata."""
