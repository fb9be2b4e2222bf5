"""`completion`: a script that teaches a shell the commands and flags."""

from argparse import Namespace

import shtab

from kubyl_tui.arguments import parser


async def run(args: Namespace) -> int:
    print(shtab.complete(parser(), args.shell))
    return 0
