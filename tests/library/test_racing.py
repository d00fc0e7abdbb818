"""Changes of one catalog that overlap."""

from findling.cli.demo import EXAMPLES
from findling.client import open_library
from findling.library.catalogs import Catalogs


def test_an_addition_survives_a_removal_just_after_it_read_the_catalog(tmp_path, monkeypatch):
    pin = Catalogs.pin_unnamed

    def after_a_removal(*arguments):
        monkeypatch.setattr(Catalogs, "pin_unnamed", pin)
        library.remove("shop", "patch")
        pin(*arguments)

    with open_library(tmp_path) as library:
        library.add("shop", EXAMPLES / "patch.png")
        monkeypatch.setattr(Catalogs, "pin_unnamed", after_a_removal)
        library.add("shop", EXAMPLES / "helmet.png")
        assert [one.name for one in library.objects("shop")] == ["helmet"]
