"""A search's surest hits, cut out as views: the object as this collection shows it."""

from collections.abc import Sequence

from findling.library.collections.hunt import Witness
from findling.library.collections.records import Shelf
from findling.library.collections.stacks import Stacks
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.model import Model
from findling.shared.pictures import Page, read_scene
from findling.shared.views import View


def witnesses_probe(
    stacks: Stacks, shelf: Shelf, witnesses: Sequence[Witness], context: Context
) -> Model | None:
    """None if there are no witnesses, or none whose file is as it was indexed."""

    def cut_out(witness: Witness) -> View | None:
        (path, lead), found = witness
        try:
            file = stacks.contents(shelf, path, lead.hash)
            scene = read_scene(Page(file, lead.page) if lead.page else file)
            return View.cut(
                found.object, lead.hash, scene.pixels, (found.silhouette or found.mask).to_array()
            )
        except InputError:
            return None

    views = list(filter(None, context.spread(cut_out, witnesses)))
    return stacks.index.screen_of(views, context) if views else None
