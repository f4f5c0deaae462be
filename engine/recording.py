CameraPath = object


def record(*a): ...
