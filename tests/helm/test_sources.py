"""Where charts come from: repositories, registries and folders, with a real helm."""

from pathlib import Path

import pytest

from kubyl_kube.cache import Cache
from kubyl_kube.documents import read_file
from kubyl_kube.dump import Dump
from kubyl_tui.features.helm import repositories
from kubyl_tui.features.helm.charts import fetch_chart
from kubyl_tui.features.helm.program import Helm, HelmError
from kubyl_tui.features.helm.repositories import Repositories
from kubyl_tui.sandbox.chart_repository import repository_files, serving
from tests.helm.charts import WEB
from tests.helm.registry import registry


async def test_a_repository_is_added_updated_and_removed(helm, tmp_path):
    program, files = await Helm.find(), repository_files(WEB[:1])

    async def newest():
        return {each.reference: each.version for each in await repositories.newest_offers(program)}

    with serving(files) as url:
        await repositories.add_repository(program, "mine", url, "me", "pass word")
        saved = read_file(tmp_path / "helm" / "repositories.yaml")[0]["repositories"][-1]
        assert (saved["username"], saved["password"]) == ("me", "pass word")
        files |= repository_files(WEB)
        assert (await newest())["mine/web"] == "1.0.0"
        await repositories.update_repositories(program, "mine")
        assert (await newest())["mine/web"] == "1.1.0"
        files.clear()
        with pytest.raises(HelmError, match=r'(?s)"mine".*404'):
            await repositories.update_repositories(program)
    for name in ("mine", "samples"):
        await repositories.remove_repository(program, name)
    assert (await repositories.repositories(program), await newest()) == ([], {})


async def test_a_registry_gives_its_charts_after_a_login(plane, helm, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(plane.authority))
    program = await Helm.find()
    async with registry(plane.authority, WEB, "me:pass word") as host:
        with pytest.raises(HelmError, match="credential"):
            await fetch_chart(program, f"oci://{host}/web", "1.0.0")
        with pytest.raises(HelmError, match="401"):
            await repositories.log_in(program, host, "me", "wrong")
        await repositories.log_in(program, f"oci://{host}/web", "me", "pass word")
        asked = {("web", "1.0.0"): "1.0.0", ("web", ""): "1.1.0", ("web:1.0.0", ""): "1.0.0"}
        for (name, version), expected in asked.items():
            assert (await fetch_chart(program, f"oci://{host}/{name}", version)).version == expected


@pytest.mark.parametrize("major", [4])
async def test_a_folder_or_an_archive_is_a_chart(helm, tmp_path):
    await helm("pull", "samples/web", "--untar", "--untardir", tmp_path)
    (tmp_path / "old.tgz").write_bytes(WEB[0].archive())
    found = [await fetch_chart(await Helm.find(), str(tmp_path / n)) for n in ("web", "old.tgz")]
    assert list(map(str, found)) == ["web 1.1.0", "web 1.0.0"]


async def test_repositories_that_cannot_be_read_are_not_none(helm):
    cache = Cache(Dump([]))
    lookup = Repositories.of(cache)
    path = Path((await (await Helm.find()).run(["env", "HELM_REPOSITORY_CONFIG"])).strip())
    path.write_text("repositories: [cut off")
    for _ in range(2):
        await lookup.refresh()
        assert [str(path) in failure for failure in lookup.failures] == [True]
    path.unlink()
    await lookup.refresh(afresh=True)
    assert (lookup.failures, lookup.repositories) == ([], [])
