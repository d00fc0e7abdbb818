"""The first few of the cases that `python -m benchmarks.fuzz` runs."""

from findling.shared.decoding import FORMATS
from findling.shared.pictures import pages_of, read_scene
from tests.fuzzing.files import picture_files
from tests.fuzzing.fuzzer import KINDS, fuzzing


def test_there_is_a_sound_file_of_every_format_to_damage():
    files = picture_files()
    assert {name.replace(",", " ").split()[0] for name in files} == {*FORMATS, "PDF"}
    assert all(read_scene(page).pixels.std() > 10 for file in files.values() for page in pages_of(file))


def test_damaged_pictures_and_messages_do_a_server_no_harm(tmp_path):
    with fuzzing(tmp_path) as fuzzer:
        assert list(fuzzer.faults(range(300))) == []
        assert fuzzer.found() == ["packet"]
    assert all(fuzzer.outcomes[kind, outcome] for kind in KINDS for outcome in ("accepted", "refused"))
