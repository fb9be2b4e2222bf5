"""`kubyl-tui review`: what a waiting upgrade, or a new bundle, will do."""

import json
from argparse import Namespace

from kubyl_tui.features.review import output
from kubyl_tui.features.review.acceptance import Accepted, exit_status
from kubyl_tui.features.review.report import Review


async def run(args: Namespace) -> int:
    accepted = Accepted.from_flag(args.accept)
    review = await _review(args)
    if args.output == "json":
        print(json.dumps(output.as_json(review), indent=2))
    else:
        print((output.as_markdown if args.output else output.as_text)(review), end="")
    return exit_status([review], accepted)


async def _review(args: Namespace) -> Review:
    # Comparing two bundles should not pay for loading the cluster client.
    if args.bundles:
        from kubyl_tui.features.review.folders import for_its_author, review_bundles
        from kubyl_tui.olm.content.reader import CatalogReader

        reader = CatalogReader.for_command(None, args)
        return review_bundles(*[for_its_author(await reader.bundle_at(b)) for b in args.bundles])
    from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
    from kubyl_tui.shell.session import Session

    async with Session.from_args(args) as session:
        plan = await waiting_plan(session.source, args.package, session.namespace)
        return await review_plan(session.source, plan)
