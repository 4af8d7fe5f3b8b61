import sys

from ctp._cli import main

sys.exit(main())
