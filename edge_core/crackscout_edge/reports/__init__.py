"""Findings as files for clients and their tools."""
