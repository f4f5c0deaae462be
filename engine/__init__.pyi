from .app import App
from .atmosphere import Ambient, Fog, Sky
from .audio import Sound
from .camera import Camera
from .camera_path import CameraPath
from .carry import Carry
from .component import Component, Setting
from .controls import Fly, Orbit
from .entity import Entity
from .events import Event
from .feeds import Feed
from .files import replacing
from .first_person import FirstPerson
from .geometry import Geometry
from .gltf import Gltf
from .lights import PointLight, SpotLight, Sun
from .live.keeping import kept
from .live.runner import run_live
from .material import Material, Texture
from .maths import (
    Array,
    Numbers,
    polar_factor,
    pose_matrix,
    positive,
    rotation_matrices,
    rotation_quaternions,
    transform_points,
    triple,
    vector,
)
from .mesh import Box, Cylinder, Mesh, Sphere
from .mirror import Mirror
from .model.component import Model
from .physics.body import Body, Contact
from .physics.bullet import PhysicsError
from .physics.character import Character
from .physics.floors import FloorMap
from .physics.form import split_mesh
from .physics.joints import FixedJoint, Hinge
from .physics.shape import Collider, Shape
from .physics.standing import best_view
from .physics.terrain import Terrain
from .physics.trigger import Trigger
from .physics.world import Hit
from .plugin import Plugin
from .render.context import GraphicsError
from .render.frame import Frame
from .render.gpu import Gpu
from .render.shader import Kernel, Shader
from .render.stats import Stats
from .render.target import Span, Target
from .render.view import Lens, Light, View
from .saving import SceneError
from .scene import Scene
from .script import Script, ScriptError
from .tasks import Task
from .widgets import Button, Crosshair, Icon, Label, Text

__all__ = [
    "Ambient",
    "App",
    "Array",
    "Body",
    "Box",
    "Button",
    "Camera",
    "CameraPath",
    "Carry",
    "Character",
    "Collider",
    "Component",
    "Contact",
    "Crosshair",
    "Cylinder",
    "Entity",
    "Event",
    "Feed",
    "FirstPerson",
    "FixedJoint",
    "FloorMap",
    "Fly",
    "Fog",
    "Frame",
    "Geometry",
    "Gltf",
    "Gpu",
    "GraphicsError",
    "Hinge",
    "Hit",
    "Icon",
    "Kernel",
    "Label",
    "Lens",
    "Light",
    "Material",
    "Mesh",
    "Mirror",
    "Model",
    "Numbers",
    "Orbit",
    "PhysicsError",
    "Plugin",
    "PointLight",
    "Scene",
    "SceneError",
    "Script",
    "ScriptError",
    "Setting",
    "Shader",
    "Shape",
    "Sky",
    "Sound",
    "Span",
    "Sphere",
    "SpotLight",
    "Stats",
    "Sun",
    "Target",
    "Task",
    "Terrain",
    "Text",
    "Texture",
    "Trigger",
    "View",
    "best_view",
    "kept",
    "polar_factor",
    "pose_matrix",
    "positive",
    "replacing",
    "rotation_matrices",
    "rotation_quaternions",
    "run_live",
    "split_mesh",
    "transform_points",
    "triple",
    "vector",
]
