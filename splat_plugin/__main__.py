import sys

from splat_plugin.cli import main

sys.exit(main())
