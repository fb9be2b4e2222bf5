"""`kubyl-tui review -f PATH`: what applying those manifests would set off."""

import json
from argparse import Namespace
from datetime import UTC, datetime

from kubyl_tui.features.lookahead.gate import output
from kubyl_tui.features.lookahead.gate.manifests import read_manifests
from kubyl_tui.features.lookahead.gate.reviewing import review_manifests
from kubyl_tui.features.review.acceptance import Accepted, exit_status
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.shell.session import Session


async def run(args: Namespace) -> int:
    accepted = Accepted.from_flag(args.accept)
    manifests = read_manifests(args.filename, args.namespace)
    async with Session.from_args(args) as session:
        reader = CatalogReader.for_command(session.source, args)
        review = await review_manifests(session.source, reader, manifests)
    if args.output == "json":
        print(json.dumps(output.as_json(review), indent=2))
    elif args.output:
        now = datetime.now(UTC)
        print(
            output.as_markdown(review, session.name, accepted, now=now, details=args.details),
            end="",
        )
    else:
        print(output.as_text(review), end="")
    return exit_status(review.reviews, accepted)
