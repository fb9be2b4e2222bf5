"""`kubyl-tui review`: what a waiting upgrade, or a new bundle, will do."""

import json
from argparse import Namespace
from datetime import UTC, datetime

from kubyl_tui.features.review import output
from kubyl_tui.features.review.acceptance import Accepted, exit_status
from kubyl_tui.features.review.record import PlanRecord
from kubyl_tui.features.review.ticket import ticket


async def run(args: Namespace) -> int:
    accepted = Accepted.from_flag(args.accept)
    record = await _review(args)
    review = record.review
    if args.output == "json":
        print(json.dumps(output.as_json(review), indent=2))
    elif args.output:
        print(ticket([record], accepted, now=datetime.now(UTC), details=args.details), end="")
    else:
        print(output.as_text(review), end="")
    return exit_status([review], accepted)


async def _review(args: Namespace) -> PlanRecord:
    # Comparing two bundles should not pay for loading the cluster client.
    if args.bundles:
        from kubyl_tui.features.review.folders import for_its_author, review_bundles
        from kubyl_tui.olm.content.reader import CatalogReader

        reader = CatalogReader.for_command(None, args)
        bundles = [for_its_author(await reader.bundle_at(each)) for each in args.bundles]
        return PlanRecord("", review_bundles(*bundles))
    from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
    from kubyl_tui.shell.session import Session

    async with Session.from_args(args) as session:
        plan = await waiting_plan(session.source, args.package, session.namespace)
        return PlanRecord(session.name, await review_plan(session.source, plan), session.prod)
