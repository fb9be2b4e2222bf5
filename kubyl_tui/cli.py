"""The entry point. Each command's module is imported only when that command runs."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from kubyl_kube.errors import KubeError
from kubyl_kube.library import preload
from kubyl_tui.arguments import parse_args
from kubyl_tui.garbage import collect_rarely
from widgets.plain import plain


def main(argv: Sequence[str] | None = None) -> int:
    collect_rarely()
    args = parse_args(argv)
    if args.command and not (args.dump or args.command == "completion"):
        preload()
    from kubyl_tui.log import report_bug, start_logging, trace

    start_logging()
    try:
        if not args.command:
            # At Textual's 60, a key that changes two widgets can wait a whole frame for the second.
            os.environ.setdefault("TEXTUAL_FPS", "500")
            from kubyl_tui.launch import open_app

            return open_app(args)
        import asyncio

        status: int = asyncio.run(import_module(f"kubyl_tui.commands.{args.command}").run(args))
        sys.stdout.flush()
    except KubeError as error:
        print(f"kubyl-tui: {plain(str(error), multiline=True)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except Exception as error:
        # Python's own status for a crash is 1, which scripts would read as a mere finding.
        print(f"{trace(error)}\n{report_bug(error)}", file=sys.stderr)
        return 2
    return status
