"""The store that field devices and stations share."""
