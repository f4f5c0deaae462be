class Lights:
    pass
