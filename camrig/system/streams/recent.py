"""The items that a channel keeps in memory."""

from bisect import bisect_left, insort

from camrig.system.streams.items import Item, timestamp_of, weight


class Recent:
    """Holds every item from the time `floor` on, in order. What is older is the back end's."""

    def __init__(self, floor: int) -> None:
        self.floor = floor
        self.weight = 0
        self.items: list[Item] = []

    def add(self, item: Item) -> None:
        if item.timestamp < self.floor:
            return
        if self.items and item.timestamp < self.items[-1].timestamp:
            insort(self.items, item, key=timestamp_of)
        else:
            self.items.append(item)
        self.weight += weight(item)

    def between(self, lower: int, upper: int, most: int) -> list[Item]:
        first = bisect_left(self.items, lower, key=timestamp_of)
        end = bisect_left(self.items, upper, key=timestamp_of)
        return self.items[first : min(end, first + most)]

    def shrink(self, limit: int, keep: int) -> None:
        """Items from the time `keep` on stay, whatever they weigh."""
        count = 0
        for item in self.items:
            if item.timestamp >= keep or (self.weight <= limit and item.timestamp >= self.floor):
                break
            self.floor = item.timestamp + 1
            self.weight -= weight(item)
            count += 1
        del self.items[:count]
