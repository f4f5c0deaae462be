"""Every speed target, each measured beside its peer in the same run: ./run bench --help"""
