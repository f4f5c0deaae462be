from assets.make_props import duckling, joinery, pottery
from splat_plugin import CRATE, DOOR, DUCKLING, KEY, MUG, VASE, save

CRATE.write_bytes(joinery.crate())
DOOR.write_bytes(joinery.door())
KEY.write_bytes(joinery.key())
DUCKLING.write_bytes(duckling.build())
save(pottery.mug(), MUG)
save(pottery.vase(), VASE)
