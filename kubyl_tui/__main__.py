import sys

from kubyl_tui.cli import main

sys.exit(main())
