"""Answers a registry's challenge, with a login or with a token that is got for one."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlencode

from urllib3.util import Url

from kubyl_kube.errors import Unreachable
from kubyl_kube.objects import Json, text_at
from kubyl_tui.olm.images.connections import Connections, body_of, json_of, url_of
from kubyl_tui.olm.images.logins import Login, logins_for
from kubyl_tui.olm.images.reference import Reference

_PARAMETER = re.compile(r'(\w+)=(?:"([^"]*)"|([^\s,]*))')


@dataclass
class SignIn:
    image: Reference
    registry: Url
    connections: Connections
    pull_secrets: Sequence[Json] = field(repr=False)
    _tried: list[str] = field(default_factory=list)
    _problems: list[str] = field(default_factory=list)

    def authorizations(self, challenge: str) -> Iterator[str]:
        """Values for the Authorization header, until one is taken."""
        asked = {name.lower(): a or b for name, a, b in _PARAMETER.findall(challenge[:4000])}
        realm = url_of(asked.get("realm", "")) if challenge.lower().startswith("bearer") else None
        for login in logins_for(self.image, self.pull_secrets, self._problems):
            if realm and not _same_site(self.registry, realm):
                self._problems.append(
                    f"the login in {login.origin} is not for {realm.netloc}, which asks"
                )
                continue
            self._tried.append(login.origin)
            if found := self._token(realm, asked, login) if realm else _basic(login):
                yield found
        # A login that has expired must not keep us from a public image.
        if realm and (found := self._token(realm, asked, None)):
            yield found

    def _token(self, realm: Url, asked: dict[str, str], login: Login | None) -> str:
        query = {"scope": f"repository:{self.image.repository}:pull"}
        query |= {"service": asked["service"]} if "service" in asked else {}
        if login and login.identity_token:
            query |= {"grant_type": "refresh_token", "client_id": "kubyl-tui"}
            form = urlencode(query | {"refresh_token": login.identity_token})
            headers = {"Content-Type": "application/x-www-form-urlencoded"}
            response, _ = self.connections.request(realm, headers, form=form)
        else:
            url = realm._replace(query="&".join(filter(None, [realm.query, urlencode(query)])))
            response, _ = self.connections.request(url, {}, _basic(login) if login else "")
        answer = json_of(body_of(response))
        if response.status == 429 or response.status >= 500:
            raise Unreachable(f"{realm.netloc} answers {response.status} when asked for a token")
        token = text_at(answer, "token") or text_at(answer, "access_token")
        return f"Bearer {token}" if re.fullmatch(r"[!-~]+", token) else ""

    def explain(self, status: int) -> str:
        host = self.image.host
        if self._tried:
            why = f"{host} refuses the login in {' and '.join(self._tried)} ({status})"
        else:
            why = (
                f"{host} needs a login ({status}); run `podman login {host}` or `docker login`,"
                " or use the cluster's pull secrets (--pull-secrets)"
            )
        return "; ".join([why, *self._problems])


def _same_site(registry: Url, realm: Url) -> bool:
    """Docker Hub and GitLab give out tokens on a sibling or parent of the registry's host."""
    host, asking = registry.host or "", realm.host or ""
    parent = host.partition(".")[2]
    is_domain = "." in parent and parent[-1].isalpha()
    return asking == host or (is_domain and f".{asking}".endswith(f".{parent}"))


def _basic(login: Login) -> str:
    return "Basic " + b64encode(f"{login.user}:{login.password}".encode()).decode()
