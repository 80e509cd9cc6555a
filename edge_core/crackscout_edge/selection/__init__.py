"""Which frames are worth labelling: pure functions over arrays."""
