"""Generates the built-in props. From the repository's root: python -m assets.make_props"""
