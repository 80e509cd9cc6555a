"""How each seed bundle is built."""
