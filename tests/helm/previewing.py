"""Makes previews of small charts, and carries them out."""

import pytest

from kubyl_kube import changes
from kubyl_tui.features.helm.charts import Chart
from kubyl_tui.features.helm.operations import Options, WaitPolicy
from tests.helm.charts import chart

QUICK = Options(WaitPolicy.NO)
one_helm = pytest.mark.parametrize("major", [4])


def packed(*arguments, **templates):
    return Chart.of(chart(*arguments, **templates).archive(), "the chart")


def said(preview):
    return {(finding.level.value, finding.check) for finding in preview.findings}


async def carry_out(previewing):
    preview = await previewing
    await changes.execute(preview.plan)
    return preview
