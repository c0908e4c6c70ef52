"""The best test for a set of votes.

Each column's histogram is scanned for its best cut. The winning column gets a finer histogram around that cut, again
and again, until the cut lies between two single bins.

A `rule` is (criterion, least real rows on a side, classes, price of each further name in a list).
"""

import math

import numpy as np

from onetree.jit import bare_step, step
from onetree.learn.dtypes import ALL_CATEGORIES, BUCKETS, ENTROPY, ERROR, NO_CUT, Array, Record, i64, u64
from onetree.learn.histograms import fill
from onetree.learn.objective import names_of

SET_ORDERS = 3  # with many classes, categories are sorted by each of this many heaviest ones


@step
def make_buffers(columns: int, classes: int) -> tuple[Array, Array, Array, Array]:
    """Room for the histograms, the totals and a running sum, an order of buckets, and a number for each."""
    hist, sums = np.empty((columns + 2) * BUCKETS * (classes + 1), np.float64), np.empty(2 * classes + 2, np.float64)
    return hist, sums, np.empty(BUCKETS + 1, np.int64), np.empty(BUCKETS + 1, np.float64)


@bare_step
def scan(buffers: tuple, base: int, buckets: int, width: int, direction: int, is_priced: bool, rule: tuple) -> tuple:
    """Move the buckets in `order` from right to left, one by one. If `is_priced`, prices[i] is paid after the i-th.

    Gives the best gain, the places in `order` of the buckets with rows on either side of its cut, and the share of the
    weight that went left.
    """
    (hist, sums, order, prices), (criterion, min_real_rows, k, _) = buffers, rule
    total = 0.0
    for c in range(width):  # sums[:width] holds the totals, and sums[width:] what has gone left
        sums[width + c] = 0.0
        total += sums[c] if c < k else 0.0
    best, last, after, share, left = -np.inf, -1, -1, 0.0, 0.0
    for i in range(buckets):
        at, added, gain = base + order[u64(i)] * width, 0.0, 0.0
        for c in range(k):
            added += hist[u64(at + c)]
        if added == 0:
            continue
        left, after = left + added, i if after <= last else after
        right = total - left
        if right <= total * 1e-14:
            break
        for c in range(k):
            own = sums[u64(width + c)] + hist[u64(at + c)]
            sums[u64(width + c)] = own
            gain += (own * total - sums[u64(c)] * left) ** 2
        gain /= left * right * total
        if width > k:
            sums[width + k] += hist[at + k]
            if min(sums[width + k], sums[k] - sums[width + k]) < min_real_rows:
                continue
        if direction and direction * (sums[1] * left - sums[width + 1] * total) < 0:
            continue
        if criterion == ERROR:  # the weight that goes to the side that it voted for
            gain = sums[width] + sums[1] - sums[width + 1]
            gain = gain if direction else max(gain, total - gain)
        elif criterion == ENTROPY:
            gain = 0.0
            for c in range(k):
                a, b = sums[width + c], sums[c] - sums[width + c]
                gain += a * math.log(a * total / (left * sums[c])) if a > 0 else 0.0
                gain += b * math.log(b * total / (right * sums[c])) if b > 0 else 0.0
        if is_priced:
            gain -= prices[u64(i)]
        if gain > best:
            best, last, after, share = gain, i, i, left / total
    return best, last, after, share


@bare_step
def next_heaviest(sums: Array, k: int, above: int) -> int:
    """The heaviest class that comes after class `above`, or of all if that is -1."""
    best = i64(-1)
    for c in range(k):
        is_lighter = above < 0 or sums[c] < sums[above] or (sums[c] == sums[above] and c > above)
        if is_lighter and (best < 0 or sums[c] > sums[best]):
            best = c
    return best


@bare_step
def insert_sorted(keys: Array, order: Array, count: int, key: float, bucket: int) -> None:
    """Add a bucket to order[:count], which is sorted by `keys`."""
    while count and keys[count - 1] > key:
        keys[count], order[count] = keys[count - 1], order[count - 1]
        count -= 1
    keys[count], order[count] = key, bucket


@bare_step
def sort_categories(buffers: tuple, base: int, buckets: int, width: int, by: int, rule: tuple) -> int:
    """Put the categories that have rows in `order`, by their share of class `by`. Gives how many.

    When names have a price, a small category must not lead the order. They are then sorted by what each would earn.
    """
    (hist, sums, order, keys), (criterion, _, k, name_price) = buffers, rule
    total, count = 0.0, 0
    for c in range(k):
        total += sums[c]
    for bucket in range(buckets + 1):
        weight, own = 0.0, hist[base + bucket * width + by]
        for c in range(k):
            weight += hist[base + bucket * width + c]
        if weight > 0:
            key = own / weight
            if name_price:
                key = 2 * own - weight if criterion == ERROR else (key - sums[by] / total) * math.sqrt(weight)
                key = key if bucket else math.copysign(np.inf, key)  # missing is no name, so it goes where it likes
            insert_sorted(keys, order, i64(count), key, bucket)
            count += 1
    return count


@bare_step
def count_names(column: Record, order: Array, start: int, stop: int) -> int:
    names = 0
    for i in range(start, stop):
        names += names_of(column, order[i])
    return names


@bare_step
def find_split(
    codes: Array, votes: Array, n: int, columns: Array, windows: Array, count: int, rule: tuple, buffers: tuple
) -> tuple[float, int, int, np.uint64]:
    """The best test for votes[:n] in windows[:count]: its gain less its price, column (-1 if none), cut and mask."""
    (hist, sums, order, prices), (criterion, min_real_rows, k, name_price) = buffers, rule
    width = k + (min_real_rows > 0)
    best, best_column, cut, mask, coarse, span = -np.inf, -1, 0, u64(0), 0, 0
    while count:
        fill(codes, votes, n, windows, count, k, width, hist)
        for c in range(width):
            sums[c] = 0.0
            for bucket in range(windows[0].buckets + 1):
                sums[c] += hist[bucket * width + c]
        for w in range(count):
            window, base = windows[w], w * BUCKETS * width
            column, has_missing, by, names = columns[window.column], False, i64(-1), 0
            for c in range(k):
                has_missing |= hist[base + c] > 0
            # TAO's classes are sides, so there a monotonic test may only keep its subtrees where they are.
            direction = i64(abs(column.direction) if criterion == ERROR else column.direction)
            is_priced = column.is_set != 0 and name_price > 0
            for turn in range((min(k, SET_ORDERS) if k > 2 else 1) if column.is_set else 1 + has_missing):
                if column.is_set:
                    by = next_heaviest(sums, k, by)
                    buckets = sort_categories(buffers, base, i64(window.buckets), width, by, rule)
                    names, moved = count_names(column, order, i64(0), buckets), 0
                    for i in range(buckets if is_priced else 0):
                        moved += names_of(column, order[i])
                        prices[i] = name_price * (max(1, min(moved, names - moved)) - 1)
                else:  # missing values go right on the first turn, and left, with the lowest bucket, on the second
                    buckets = window.buckets + turn
                    for i in range(buckets):
                        order[i] = i + 1 - turn
                gain, last, after, share = scan(buffers, base, buckets, width, direction, is_priced, rule)
                gain -= column.price
                if last < 0 or gain <= best or (turn and not column.is_set and last == 0):
                    continue
                best, best_column, cut, coarse = gain, i64(window.column), 0, window.shift
                if column.is_set:
                    # Categories that none of these rows has follow the heavier side, or stay off a priced list.
                    longer = 2 * count_names(column, order, i64(0), last + 1) - names if is_priced else 0
                    mask = u64(ALL_CATEGORIES if longer > 0 or (longer == 0 and share > 0.5) else 0)
                    for i in range(buckets):
                        bit = u64(1) << u64(order[i])
                        mask = mask | bit if i <= last else mask & ~bit
                else:
                    mask = u64(turn if has_missing else share > 0.5)
                    cut = NO_CUT if order[last] == window.buckets else window.low + (order[last] << window.shift) - 1
                    span = (order[after] - order[last] + 1) << window.shift
        count = 0
        if coarse and cut != NO_CUT:  # look again, from the last bucket on the left to the first on the right
            shift, close = 0, windows[0]
            while shift < coarse - 1 and span >> shift > min(BUCKETS // 2, 4 * n):
                shift += 1
            close.column, close.low, close.shift = best_column, cut + 1 - (1 << coarse), shift
            close.buckets = min(BUCKETS - 1, span >> shift)
            count = 1
            best *= 1 - 1e-9 if best > 0 else 1 + 1e-9  # so that the same cut is taken again, and refined further
        coarse = 0
    return best, best_column, cut, mask


@bare_step
def centre_cut(codes: Array, votes: Array, n: int, columns: Array, cut_prior: Array, column: int, cut: int) -> int:
    """Of the cuts that divide the votes' rows as this one does, the median by the prior."""
    if columns[column].is_set:
        return 0
    below, above = 1, NO_CUT + 1
    for i in range(n):
        code = i64(codes[votes[u64(i)].row, u64(column)])
        below, above = max(below, code if code <= cut else 0), min(above, code if code > cut else NO_CUT + 1)
    if above > NO_CUT:
        return NO_CUT
    start = columns[column].start
    middle = (cut_prior[start + below - 1] + cut_prior[start + above - 1]) / 2
    while below < above - 1:
        half = (below + above) // 2
        below, above = (half, above) if cut_prior[start + half - 1] < middle else (below, half)
    return below
