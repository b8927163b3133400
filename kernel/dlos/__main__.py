import sys

from dlos.app.main import main

sys.exit(main())
