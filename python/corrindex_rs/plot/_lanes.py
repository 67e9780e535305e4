"""Where each track lies in a picture of tracks."""

import bisect

import numpy as np

from .._input.arrays import Indices


def lanes_of(first: Indices, last: Indices, parents: Indices) -> Indices:
    """Return the lane of each track, counted from the top, given its `first` and `last` steps.

    A new track takes the free lane nearest to its parent's, so that there are only as many lanes as
    the widest step has tracks. If none is free, a lane is inserted just below the parent's. A tree
    of splits then has no branch that crosses a line.
    """
    # From top to bottom, the tracks that each lane has held so far.
    lanes: list[list[int]] = []
    new_tracks = np.split(np.arange(len(first)), np.flatnonzero(np.diff(first)) + 1)
    for tracks in new_tracks:
        step = first[tracks[0]]
        # A parent is in the step before, so at this point it is still the latest of its lane.
        place_of = {held[-1]: place for place, held in enumerate(lanes)}
        free = [place for place, held in enumerate(lanes) if last[held[-1]] < step]
        below: dict[int, list[list[int]]] = {}
        # Those whose parent has just ended choose first, so that each can go on in its lane.
        for track in sorted(tracks.tolist(), key=lambda track: last[parents[track]] >= step):
            wanted = place_of.get(parents[track], len(lanes) - 1)
            if free:
                lanes[_take_nearest(free, wanted)].append(track)
            else:
                below.setdefault(wanted, []).append([track])
        inserted = below.get(-1, [])
        for place, held in enumerate(lanes):
            inserted += [held, *below.get(place, [])]
        lanes = inserted
    places = np.empty(len(first), np.int64)
    for place, held in enumerate(lanes):
        places[held] = place
    return places


def _take_nearest(free: list[int], wanted: int) -> int:
    """Remove and return the one of the `free` places, which ascend, that is nearest to `wanted`."""
    after = bisect.bisect_left(free, wanted)
    candidates = range(max(after - 1, 0), min(after + 1, len(free)))
    return free.pop(min(candidates, key=lambda at: abs(free[at] - wanted)))
