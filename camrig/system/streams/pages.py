"""A long read is answered a page at a time, and on the wire a page comes in parts."""

from collections.abc import Iterator

from msgspec import Struct

from camrig.system.streams.backends.extent import Extent
from camrig.system.streams.items import Item

PAGE_ITEMS = 8192
PART_BYTES = 512 << 10  # still in the processor's cache when it is sent
_PAGE_BYTES = 8 << 20
_EXTENT_BYTES = 1 << 20  # the client works on this much while the next is looked up


class Page(Struct, array_like=True):
    items: list[Item]
    more: bool
    damage: list[str]
    end: int  # of `Read`, the upper bound that it used; of `Since`, the next position
    partial: bool = False  # on the wire: the page goes on in the next reply
    unsound: bool = False  # the client found an extent damaged, and must ask again without them


def fill(
    page: Page, found: Iterator[Item | Extent], limit: int, part: int = _PAGE_BYTES
) -> Iterator[Page | Extent]:
    """Yields the page when it is complete, and before that its extents and each `part` bytes."""
    count = size = sent = 0
    extent = None
    for each in found:
        if isinstance(each, Item):
            if extent:
                yield extent
                extent, sent = None, size
            page.items.append(each)
            count, size = count + 1, size + len(each.data)
        else:
            if page.items:
                yield _part(page)
            count, size = count + each.count, size + each.size
            if not (extent and extent.absorb(each)):
                if extent:
                    yield extent
                extent = each
        if count >= limit or size >= _PAGE_BYTES:
            page.more = True
            break
        if extent and extent.size >= _EXTENT_BYTES:
            yield extent
            extent, sent = None, size
        elif page.items and size - sent >= part:
            yield _part(page)
            sent = size
    if extent:
        yield extent
    yield page


def _part(page: Page) -> Page:
    items, page.items = page.items, []
    return Page(items, False, [], 0, partial=True)
