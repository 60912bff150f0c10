"""Make a larger problem from one of the user's, by changes that keep it like all of theirs.

Nothing here knows whether the result can be solved. An exam counts it only once a plan is found.
"""

import collections
import itertools
import random
from collections.abc import Iterable

from evoblocks.planning.learning.likeness import Likeness, Relation, Row, Sketch

ROOMY_OBJECTS, ROOMY_ROWS = 100, 1500  # past either, it grows by only a fifth
GROWING_TRIES, SHUFFLING_TRIES = 16, 16  # the first counts only those that fail
Entry = tuple[Relation, Row, float]


def grown(source: Sketch, growth: float, likeness: Likeness, chance: random.Random) -> Sketch:
    """Copy objects and lengthen roads until it is `growth` times as large; then move things."""
    count, rows = len(source.objects), sum(map(len, source.tables.values()))
    most, most_rows = max(ROOMY_OBJECTS, 1.2 * count), max(ROOMY_ROWS, 1.2 * rows)
    wanted, sketch = min(count * growth + chance.uniform(-1, 3), most), source
    idle = 0
    while len(sketch.objects) < wanted and idle < GROWING_TRIES:
        idle += 1
        for trial in (_lengthened if chance.random() < 0.25 else _copied)(sketch, likeness, chance):
            size = len(trial.objects), sum(map(len, trial.tables.values()))
            if size[0] <= most and size[1] <= most_rows and likeness.admits(trial, sketch):
                idle -= len(trial.objects) > len(sketch.objects)
                sketch = trial
                break
    sorts = likeness.sorts_in(sketch)
    peers = {item: [each for each in sorts if sorts[each] == sort] for item, sort in sorts.items()}
    for _ in range(chance.randint(0, SHUFFLING_TRIES) + SHUFFLING_TRIES * (sketch is source)):
        trial = _shuffled(sketch, peers, likeness, chance)
        sketch = trial if likeness.admits(trial, sketch) else sketch
    return sketch


def _changed(
    sketch: Sketch, twins: dict[str, str], added: Iterable[Entry], removed: Iterable[Entry] = ()
) -> Sketch:
    tables = dict(sketch.tables)
    for entries, adding in ((removed, False), (added, True)):
        for relation, row, value in entries:
            if tables[relation] is sketch.tables[relation]:
                tables[relation] = dict(tables[relation])
            if adding:
                tables[relation][row] = value
            else:
                del tables[relation][row]
    return Sketch(sketch.objects | {new: sketch.objects[old] for old, new in twins.items()}, tables)


def _twins(sketch: Sketch, items: Iterable[str]) -> dict[str, str]:
    """A new name for each."""
    numbers = itertools.count(len(sketch.objects))
    names = (name for number in numbers if (name := f"new{number}") not in sketch.objects)
    return dict(zip(items, names, strict=False))


def _renamed(entries: Iterable[Entry], names: dict[str, str]) -> list[Entry]:
    return [(relation, tuple(map(names.get, row, row)), value) for relation, row, value in entries]


def _clashes(entry: Entry, copied: Iterable[str], likeness: Likeness) -> list[list[str]]:
    """The objects of each key in which the entry's copy would be the same as the entry."""
    relation, row, _ = entry
    keys = ([row[place] for place in key] for key in likeness.keys[relation])
    return [key for key in keys if not any(item in copied for item in key)]


def _roads(sketch: Sketch, likeness: Likeness) -> dict[frozenset[str], list[Entry]]:
    """For each pair of objects of one sort that static facts link, those facts."""
    roads = collections.defaultdict(list)
    for relation, table in sketch.tables.items():
        for pair in likeness.shapes[relation] if likeness.is_static(relation) else ():
            for row, value in table.items():
                if len(ends := frozenset(row[place] for place in pair)) == 2:
                    roads[ends].append((relation, row, value))
    return roads


def _copied(sketch: Sketch, likeness: Likeness, chance: random.Random) -> Iterable[Sketch]:
    """Copy one object, or all of some sorts, with their facts and goals.

    A package is in only one place, so the copy of a place gets copies of its packages.
    If the copy as it stands will not do, roads are tried between it and the original.
    """
    groups = collections.defaultdict(list)
    for item, sort in likeness.sorts_in(sketch).items():
        if item not in likeness.constants:
            groups[sort].append(item)
    if not groups:
        return
    if chance.random() < 0.7:
        waiting = [chance.choice(chance.choice(list(groups.values())))]
    else:
        waiting = [item for group in groups.values() if chance.random() < 0.6 for item in group]
    about = collections.defaultdict(list)
    for entry in sketch.rows():
        for item in entry[1]:
            about[item].append(entry)
    copied = dict.fromkeys(waiting)
    for item in waiting:
        for entry in about[item]:
            for other in itertools.chain(*_clashes(entry, copied, likeness)):
                if other not in copied and other not in likeness.constants:
                    copied[other] = None
                    waiting.append(other)
    twins = _twins(sketch, copied)
    entries = [e for item in copied for e in about[item] if not _clashes(e, copied, likeness)]
    yield (copy := _changed(sketch, twins, _renamed(entries, twins)))
    if roads := [
        pair for pair in _roads(sketch, likeness).items() if not pair[0].isdisjoint(twins)
    ]:
        bridges = []
        for ends, road in chance.choices(roads, k=chance.randint(1, min(3, len(twins)))):
            inner, outer = sorted(sorted(ends), key=twins.__contains__, reverse=True)
            bridges += _renamed(road, {outer: twins[inner]})
        yield _changed(copy, {}, bridges)


def _lengthened(sketch: Sketch, likeness: Likeness, chance: random.Random) -> Iterable[Sketch]:
    """Put a new place in the middle of a road. It is like one of the ends, or bare."""
    if not (roads := _roads(sketch, likeness)):
        return
    ends, road = chance.choice(list(roads.items()))
    one, other = chance.sample(sorted(ends), 2)
    twin, every_road = _twins(sketch, [one]), set(itertools.chain(*roads.values()))
    halves = [*_renamed(road, twin), *_renamed(road, {other: twin[one]})]
    own = [
        entry
        for entry in sketch.rows()
        if one in entry[1] and entry not in every_road and not _clashes(entry, twin, likeness)
    ]
    for entries in (own, [entry for entry in own if likeness.is_static(entry[0])]):
        yield _changed(sketch, twin, [*halves, *_renamed(entries, twin)], dict.fromkeys(road))


def _shuffled(
    sketch: Sketch, peers: dict[str, list[str]], likeness: Likeness, chance: random.Random
) -> Sketch:
    """In one goal, or one fact that can change, put another object of the same sort."""
    relations = [
        relation
        for relation, table in sketch.tables.items()
        if not likeness.is_static(relation) and next(iter(table))
    ]
    if not relations:
        return sketch
    row = chance.choice(list(sketch.tables[relation := chance.choice(relations)]))
    entry, item = (relation, row, 0.0), chance.choice(row)
    return _changed(sketch, {}, _renamed([entry], {item: chance.choice(peers[item])}), [entry])
