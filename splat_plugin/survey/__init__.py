"""What can be told of a scan from its splats alone: which way is up, and how large it is."""
