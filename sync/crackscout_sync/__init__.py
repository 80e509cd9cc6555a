"""Frames up and bundles down, over MQTT."""
