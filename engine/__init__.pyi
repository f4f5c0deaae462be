from .app import App
from .camera import Camera
from .component import Component, Setting
from .controls import Fly, Orbit
from .entity import Entity
from .first_person import FirstPerson
from .geometry import Geometry
from .gltf import Gltf
from .maths import (
    Array,
    Numbers,
    polar_factor,
    pose_matrix,
    rotation_matrices,
    rotation_quaternions,
    transform_points,
    triple,
)
from .mesh import Box, Cylinder, Mesh, Sphere
from .physics.body import Body, Contact
from .physics.bullet import PhysicsError
from .physics.character import Character
from .physics.floors import FloorMap
from .physics.shape import Collider, Shape
from .physics.standing import best_view
from .physics.trigger import Trigger
from .physics.world import Hit
from .plugin import Plugin
from .render.context import GraphicsError
from .render.frame import Frame
from .render.gpu import Gpu
from .render.shader import Kernel, Shader
from .render.stats import Stats
from .render.target import Span, Target
from .render.view import Lens, View
from .scene import Scene
from .script import Script, ScriptError

__all__ = [
    "App",
    "Array",
    "Body",
    "Box",
    "Camera",
    "Character",
    "Collider",
    "Component",
    "Contact",
    "Cylinder",
    "Entity",
    "FirstPerson",
    "FloorMap",
    "Fly",
    "Frame",
    "Geometry",
    "Gltf",
    "Gpu",
    "GraphicsError",
    "Hit",
    "Kernel",
    "Lens",
    "Mesh",
    "Numbers",
    "Orbit",
    "PhysicsError",
    "Plugin",
    "Scene",
    "Script",
    "ScriptError",
    "Setting",
    "Shader",
    "Shape",
    "Span",
    "Sphere",
    "Stats",
    "Target",
    "Trigger",
    "View",
    "best_view",
    "polar_factor",
    "pose_matrix",
    "rotation_matrices",
    "rotation_quaternions",
    "transform_points",
    "triple",
]
