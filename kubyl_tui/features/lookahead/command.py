"""`kubyl-tui review PACKAGE --to VERSION`: what every hop on the way will do."""

import json
from argparse import Namespace
from datetime import UTC, datetime

from kubyl_kube.source import Source
from kubyl_tui.features.lookahead import output
from kubyl_tui.features.lookahead.report import PathReview
from kubyl_tui.features.lookahead.reviewing import PathRequest, look_ahead, look_ahead_from
from kubyl_tui.features.review.acceptance import Accepted, exit_status
from kubyl_tui.olm.content.reader import CatalogReader


async def run(args: Namespace) -> int:
    accepted = Accepted.from_flag(args.accept)
    cluster, review = await _review(args)
    if args.output == "json":
        print(json.dumps(output.as_json([review]), indent=2))
    elif args.output:
        now = datetime.now(UTC)
        print(
            output.as_markdown([review], cluster, accepted, now=now, details=args.details), end=""
        )
    else:
        print(output.as_text([review]), end="")
    return exit_status([review.review], accepted)


async def _review(args: Namespace) -> tuple[str, PathReview]:
    """With the name of the cluster, if one is read."""
    if args.installed:
        reader, request = await _request(None, args)
        return "", await look_ahead_from(reader, request, args.installed)
    from kubyl_tui.shell.session import Session

    async with Session.from_args(args) as session:
        reader, request = await _request(session.source, args)
        return session.name, await look_ahead(session.source, reader, request, session.namespace)


async def _request(source: Source | None, args: Namespace) -> tuple[CatalogReader, PathRequest]:
    reader = CatalogReader.for_command(source, args)
    catalog = await reader.catalog_at(args.catalog) if args.catalog else None
    return reader, PathRequest(args.package, args.to, args.channel or "", catalog)
