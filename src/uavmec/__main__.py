import sys

from uavmec.cli.main import main

sys.exit(main())
