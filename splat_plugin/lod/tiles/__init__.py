"""A tree of splats as 3D Tiles, written to a folder or served on demand."""
