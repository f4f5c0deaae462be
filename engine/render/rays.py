"""Rays."""
