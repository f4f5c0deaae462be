"""A small game engine. It knows nothing of splats, which come from `splat_plugin`."""

from engine.app import App
from engine.camera import Camera
from engine.component import Component, Setting
from engine.controls import Fly, Orbit
from engine.entity import Entity
from engine.first_person import FirstPerson
from engine.geometry import Geometry
from engine.maths import Array, Numbers, polar_factor, rotation_matrices, transform_points, triple
from engine.mesh import Box, Cylinder, Mesh, Sphere
from engine.physics.body import Body, Contact
from engine.physics.bullet import PhysicsError
from engine.physics.character import Character
from engine.physics.floors import FloorMap
from engine.physics.shape import Collider, Shape
from engine.physics.standing import best_view
from engine.physics.trigger import Trigger
from engine.physics.world import Hit
from engine.plugin import Plugin
from engine.render.context import GraphicsError
from engine.render.frame import Frame
from engine.render.gpu import Gpu, Shader
from engine.render.target import Span
from engine.render.view import View
from engine.scene import Scene
from engine.script import Script, ScriptError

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
    "Gpu",
    "GraphicsError",
    "Hit",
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
    "Trigger",
    "View",
    "best_view",
    "polar_factor",
    "rotation_matrices",
    "transform_points",
    "triple",
]
