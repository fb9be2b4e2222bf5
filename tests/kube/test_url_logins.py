"""A password in a kubeconfig's URL is used, and never shown or stored."""

from base64 import b64encode

import pytest

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.kubeconfig import Target, load_context
from kubyl_tui.cli import main
from kubyl_tui.domain.log import log_path
from kubyl_tui.features.helm.connection import kubeconfig_of
from tests.support.fault_proxy import fault_proxy
from tests.support.kubeconfig import write_config

PASSWORDS = ["hunter2", "hunter%40two", "hun@hunter", "1/hunter", "hunter#2", "hunter 2", "[hunter"]
PLACES = {
    "server": {"server": "https://ada:{}@127.0.0.1:1"},
    "no scheme": {"server": "ada:{}@127.0.0.1:1"},
    "bad port": {"server": "https://ada:{}@127.0.0.1:port"},
    "proxy": {"proxy-url": "http://ada:{}@127.0.0.1:1"},
    "proxy with a bad port": {"proxy-url": "http://ada:{}@127.0.0.1:99999"},
    "SOCKS": {"proxy-url": "socks5://ada:{}@127.0.0.1:1"},
}


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_no_failure_shows_the_password(tmp_path, capsys, place):
    for password in PASSWORDS:
        cluster = {name: url.format(password) for name, url in place.items()}
        config = write_config(tmp_path / "config", "it", user={"token": "t"}, **cluster)
        for command in ["get", "operators"], ["get", "fleet", "--contexts=*", "-o", "json"]:
            assert main([*command, f"--kubeconfig={config}"]) == 2
            said = "".join(capsys.readouterr())
            assert "127.0.0.1" in said
            assert "hunter" not in said + log_path().read_text()


async def test_the_login_is_sent_in_place_of_a_token_as_kubectl_does(plane, tmp_path):
    async with fault_proxy(plane) as proxy:
        plain_url, proxy.url = proxy.url, proxy.url.replace("//", "//ada:hunter%2F2@")
        client = Client.connect(proxy.target(tmp_path / "config"))
        with pytest.raises(KubeError, match="401"):
            await client.server_version()
        await client.close()
    assert client.context.server == plain_url
    assert (
        proxy.requests[0].headers["Authorization"] == "Basic " + b64encode(b"ada:hunter/2").decode()
    )


def test_the_password_is_not_among_the_arguments_of_helms_plugin(tmp_path):
    user = {"auth-provider": {"name": "oidc"}}
    target = Target(write_config(tmp_path / "config", "it", "https://a:hunter2@127.0.0.1:1", user))
    plugin = kubeconfig_of(load_context(target), target)["users"][0]["user"]["exec"]
    assert plugin["args"][-1] == "https://127.0.0.1:1"
