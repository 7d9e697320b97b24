"""A table from integer keys to ids that needs only built-in TFLite ops."""

from collections import defaultdict
from collections.abc import Mapping
from functools import reduce
from operator import and_

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray


class PerfectHash:
    """Map int32 keys to ids, and every other key to `miss`, in three gathers.

    Keys fall into buckets, and each bucket has a displacement that moves all of its keys to slots
    of their own. The slot holds the key too, which tells a hit from a miss. A miss goes to slot 0,
    which no key has.
    """

    def __init__(self, ids: Mapping[int, int], miss: int = 0) -> None:
        slots = len(ids) + len(ids) // 16 + 2
        while (displacements := _displace(list(ids), slots // 2 + 1, slots)) is None:
            slots += 1
        keys = np.array(list(ids), np.int64)
        place = (keys % slots + displacements[keys % len(displacements)]) % slots
        # Subtracting these gives the same slots, is quicker on LiteRT, and cannot overflow upward.
        self.displacements = np.int32(slots) - displacements
        self.keys = np.zeros(slots, np.int32)
        self.keys[place] = keys
        self.ids = np.full(slots, miss, np.int32)
        self.ids[place] = list(ids.values())

    def __call__(self, keys: tf.Tensor) -> tf.Tensor:
        """Look up a vector of keys."""
        slots = len(self.keys)
        displacement = tf.gather(self.displacements, keys % len(self.displacements))
        place = (keys - displacement) % slots
        hit = tf.equal(tf.gather(self.keys, place), keys)
        return tf.gather(self.ids, place * tf.cast(hit, tf.int32))


def _displace(keys: list[int], buckets: int, slots: int) -> NDArray[np.int32] | None:
    """Place the fullest buckets first. Return None if these sizes have no solution."""
    members = defaultdict(list)
    for key in keys:
        members[key % buckets].append(key % slots)
    if any(len(set(homes)) < len(homes) for homes in members.values()):
        return None
    # Bit n says that slot n % slots is free, so one shift tries every displacement of a key.
    every = (1 << slots) - 1
    free = (every - 1) << slots | every - 1
    displacements = np.zeros(buckets, np.int32)
    for bucket, homes in sorted(members.items(), key=lambda item: -len(item[1])):
        fitting = reduce(and_, (free >> home for home in homes), every)
        if not fitting:
            return None
        displacements[bucket] = displacement = (fitting & -fitting).bit_length() - 1
        for home in homes:
            free ^= (1 << slots | 1) << (home + displacement) % slots
    return displacements
