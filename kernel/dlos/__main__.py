import sys

from dlos.cli.main import main

sys.exit(main())
