import pytest

from findling.pipeline.route_file import read_route
from findling.pipeline.routes import DEFAULT_ROUTE, Step
from findling.shared.errors import InputError


def route(tmp_path, text, encoding="utf-8"):
    (tmp_path / "pipeline.toml").write_bytes(text.encode(encoding))
    return read_route(tmp_path / "pipeline.toml")


def test_an_empty_file_is_the_default_route(tmp_path):
    assert route(tmp_path, "") == DEFAULT_ROUTE


def test_a_file_from_windows_changes_only_the_stage_that_it_names(tmp_path):
    text = '[segmentation]\r\nimplementation = "slic"\r\nsettings = { area = 5 }\r\n'
    found = route(tmp_path, text, "utf-8-sig")
    assert found == (*DEFAULT_ROUTE[:3], Step("segmentation", "slic", {"area": 5}), *DEFAULT_ROUTE[4:])


def test_settings_alone_apply_to_the_default_implementation(tmp_path):
    assert route(tmp_path, "[encoding.settings]\nbudget = 9")[0] == Step("encoding", "jets", {"budget": 9})


@pytest.mark.parametrize(
    ("text", "matchers"),
    [
        ("[matching.settings]\nprobes = 9", ["graphs", "outlines"]),
        ('matching = "localhost:7000"', ["remote", "outlines"]),
        ('matching = ["localhost:7000"]', ["remote"]),
        ('matching = "graphs"', ["graphs"]),
        ('matching = "none"', []),
    ],
)
def test_an_address_or_settings_alone_leave_the_second_matcher(tmp_path, text, matchers):
    assert [step.implementation for step in route(tmp_path, text) if step.stage == "matching"] == matchers


def test_several_matchers_addresses_and_none(tmp_path):
    text = """
        grouping = "none"
        verification = "none"
        segmentation = "localhost:7000"
        [[matching]]
        implementation = "graphs"
        [[matching]]
        address = "localhost:7001"
        token_env = "THEIRS"
        ca = "ca.pem"
    """
    remote = {"address": "localhost:7001", "token_env": "THEIRS", "ca": str(tmp_path / "ca.pem")}
    assert route(tmp_path, text)[1:] == (
        Step("matching", "graphs"),
        Step("matching", "remote", remote),
        Step("segmentation", "remote", {"address": "localhost:7000"}),
        Step("verification", "none"),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n[encoding", r"not valid TOML: .*"),
        ("\nencoding =\xa0'jets'", r"at line 2, column 11.*encoding =\\xa0'jets'"),
        ("[segmenting]", "no stage 'segmenting'; the stages are encoding"),
        ("encoding = 3", r"\[encoding\]: must be a name, an address or a table, not 3"),
        ("encoding = ['a', 'b']", r"\[encoding\]: takes one implementation, not 2"),
        ("[encoding]\nbudget = 3", r"unknown key 'budget'.*\[encoding.settings\]"),
        ("[encoding]\nsettings = 3", "settings must be a table"),
        ("[encoding]\nca = 'x'", "ca needs an address"),
        ("[encoding]\naddress = 'a:1'\nimplementation = 'b'", "'implementation' cannot go with an address"),
        ("[[matching]]\n[[matching]]\naddress = 80", r"\[\[matching\]\] number 2: address must be a string"),
        ("[encoding.settings]\nday = 2020-01-01", "the setting day holds a date"),
    ],
)
def test_errors_name_the_file_the_place_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"pipeline.toml: .*{message}"):
        route(tmp_path, text)


def test_unreadable_files(tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        route(tmp_path, "[encoding]", "utf-16")
    with pytest.raises(InputError, match="no such file"):
        read_route(tmp_path / "absent.toml")


def test_a_path_from_windows_works_or_is_refused_with_the_remedy(tmp_path):
    remote = '[encoding]\naddress = "localhost:7000"\nca = '
    assert route(tmp_path, remote + r"'certs\new.pem'")[0].settings["ca"] == str(tmp_path / "certs/new.pem")
    for mistyped in (r'"certs\new.pem"', r'"C:\certs"', r'"C:\Users"'):
        with pytest.raises(InputError, match="write a path with /"):
            route(tmp_path, remote + mistyped)
