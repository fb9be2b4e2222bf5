import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kubyl_kube.documents import to_yaml
from kubyl_kube.errors import BadInput
from kubyl_kube.kubeconfig import Target
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.settings import (
    Settings,
    looks_like_production,
    save_mark,
    save_theme,
    settings_path,
)

SERVER = "https://127.0.0.1:1"


def write(text):
    settings_path().parent.mkdir(parents=True, exist_ok=True)
    settings_path().write_bytes(text.encode())


@pytest.mark.parametrize(
    "name", ["prod", "eu-PROD-1", "arn:cluster/production", "k8s_prod", "prod2", "euProd"]
)
def test_production_names(name):
    assert looks_like_production(name)


@pytest.mark.parametrize("name", ["dev", "product-demo", "reproduce", "preprod"])
def test_other_names(name):
    assert not looks_like_production(name)


def test_the_user_overrules_the_name_for_that_server_only():
    save_mark("prod", False, "prod", SERVER)
    assert not Settings.load().mark("prod", "prod", SERVER)
    assert Settings.load().mark("prod", "prod", "https://127.0.0.1:2")


def test_saving_keeps_the_rest_of_a_file_from_windows():
    write('\ufeff# mine\r\ntheme = "nord"\r\n[[context]]\r\nname = "a"\r\nread_only = true\r\n')
    save_mark("prod", True, "a", SERVER)
    save_mark("reconcile", True, "a", SERVER)
    settings = Settings.load()
    assert "# mine" in settings_path().read_text()
    assert (settings.theme, len(settings.context)) == ("nord", 2)
    assert all(settings.mark(mark, "a", SERVER) for mark in ("prod", "read_only", "reconcile"))


MISTAKES = {
    "misspelt": ('[[context]]\nname = "a"\nreadonly = true', "unknown setting 'readonly'"),
    "quoted": ('[[context]]\nname = "a"\nread_only = "yes"', "must be true or false"),
    "nameless": ("[[context]]\nread_only = true", "needs a name"),
    "nameless reconcile": ('[[context]]\nserver = "a"\nreconcile = true', "needs a name"),
    "single brackets": ('[context]\nname = "a"', r"must be \[\[context"),
    "not TOML": ("read_only: true", "line 1"),
}


@pytest.mark.parametrize(("text", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_an_error_and_the_file_is_left_alone(text, message):
    write(text)
    with pytest.raises(BadInput, match=message):
        Settings.load()
    with pytest.raises(BadInput):
        save_mark("prod", True, "a", SERVER)
    assert settings_path().read_text() == text


@pytest.fixture
def connect(tmp_path):
    """A session, given each context's server. Nothing is dialled."""

    def session(name, servers):
        config = {
            "clusters": [{"name": n, "cluster": {"server": s}} for n, s in servers.items()],
            "contexts": [{"name": n, "context": {"cluster": n}} for n in servers],
        }
        (tmp_path / "config").write_text(to_yaml(config))
        return Session.connect(Target(tmp_path / "config", name))

    return session


FORMAT_1 = {
    "as the app wrote it": f'name = "eu"\nserver = "{SERVER}"',
    "by name alone": 'name = "eu"',
    "its context is gone": f'name = "gone"\nserver = "{SERVER}/"',
    "by server alone": f'server = "{SERVER}"',
}


@pytest.mark.parametrize("entry", FORMAT_1.values(), ids=FORMAT_1)
def test_guards_follow_the_server(connect, entry):
    write(f"[[context]]\n{entry}\nprod = true\nread_only = true\n")
    servers = {"eu": SERVER, "shop/api:1/ada": SERVER, "other": "https://127.0.0.1:2"}
    sessions = [connect(name, servers) for name in servers]
    assert [(s.prod, s.read_only) for s in sessions] == [(True, True), (True, True), (False, False)]


def test_a_production_name_marks_its_whole_server(connect):
    servers = {"eu-prod": SERVER, "shop/api:1/ada": SERVER, "dev": "https://127.0.0.1:2"}
    assert [connect(name, servers).prod for name in servers] == [True, True, False]


def test_the_reconciler_does_not_follow_the_server(connect):
    save_mark("reconcile", True, "a", SERVER)
    assert [connect(name, {"a": SERVER, "b": SERVER}).reconcile for name in "ab"] == [True, False]


SPELLINGS = [
    ("https://api.example", "https://API.Example.:443/", True),
    ("https://api.example:6443", "api.example:6443", True),
    ("https://api.example", "HTTPS://ada:secret@api.example", True),
    ("https://127.0.0.1:1", "https://localhost:1", True),
    ("https://[2001:db8::1]:1", "https://[2001:DB8:0:0::1]:1", True),
    ("https://api.example/k8s/c-1", "https://api.example/k8s//c%2D1/", True),
    ("https://api.example/k8s/c-1", "https://api.example/k8s/c-2", False),
    ("https://api.example", "https://api.example:6443", False),
    ("https://api.example", "https://api.example.org", False),
]


@pytest.mark.parametrize(("marked", "opened", "same"), SPELLINGS)
def test_spellings_of_one_server(connect, marked, opened, same):
    save_mark("read_only", True, "a", marked)
    assert connect("b", {"b": opened}).read_only == same


def test_lifting_is_for_one_context_and_marking_is_for_all():
    def locked():
        return [Settings.load().mark("read_only", name, SERVER) for name in "abc"]

    save_mark("read_only", True, "a", SERVER)
    save_mark("read_only", False, "b", SERVER)
    assert locked() == [True, False, True]
    save_mark("read_only", False, "a", SERVER)
    assert locked() == [False, False, False]
    save_mark("read_only", True, "c", SERVER)
    assert locked() == [True, True, True]


def test_a_stored_password_still_matches_and_goes_at_the_next_save():
    write('[[context]]\nname = "a"\nserver = "https://ada:secret@127.0.0.1:1"\nprod = true\n')
    assert Settings.load().mark("prod", "b", SERVER)
    save_theme("nord")
    assert "secret" not in settings_path().read_text()
    assert Settings.load().mark("prod", "b", SERVER)


TOP = ["", "# mine", 'theme = "x" # mine', 'colours.error = "red"', 'context = [{name = "i"}]']
TABLES = ['[[context]]\nname = "a"\nread_only = true', '[[context]]\nname = "z" # mine', "[keys]"]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    top=st.sampled_from(TOP),
    tables=st.lists(st.sampled_from(TABLES), unique=True),
    end=st.sampled_from(["", "\n", " ", "\n# mine", "\n\n\t"]),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_saving_adds_what_was_asked_and_changes_nothing_else(top, tables, end, newline):
    text = "\n".join([top, *([] if top.startswith("context") else tables)]) + end
    write(text.replace("\n", newline))
    save_mark("prod", True, "new", SERVER)
    save_theme("nord")
    before, saved = tomllib.loads(text), settings_path().read_text()
    entries = [*before.get("context", []), {"name": "new", "server": SERVER, "prod": True}]
    assert tomllib.loads(saved) == before | {"theme": "nord", "context": entries}
    assert saved.count("# mine") == text.count("# mine")


def test_copies_that_save_at_once_lose_no_mark():
    servers = [f"https://127.0.0.1:{port}" for port in range(1, 25)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda server: save_mark("prod", True, "a", server), servers))
    assert sorted(entry["server"] for entry in Settings.load().context) == sorted(servers)
