"""Generates the built-in scene. From the repository's root: python -m assets.make_house"""
