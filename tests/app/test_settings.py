import pytest

from kubyl_kube.errors import BadInput
from kubyl_tui.settings import Settings, looks_like_production, save_mark, settings_path

SERVER = "https://127.0.0.1:1"


def write(text):
    settings_path().parent.mkdir(parents=True)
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
