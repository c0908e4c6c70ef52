"""The best test for a set of rows.

Bins are laid over the range that each column has in these very rows, and the winner is binned again around its cut
until single codes part. So a node costs the same at any resolution, and small nodes are cheap.
"""

import math

import numpy as np

from onetree.jit import step
from onetree.learn.records import BINS, ENTROPY, ERROR

Array = np.ndarray
u64 = np.uint64
SET_ORDERS = 3  # with many classes, categories are sorted by each of this many heaviest ones


@step
def fill(codes: Array, votes: Array, n: int, windows: Array, count: int, width: int, real: bool, hist: Array) -> None:
    """hist[(window * BINS + bin) * width + slot]. If `real`, the last slot counts real rows."""
    for w in range(count):
        for i in range((windows[w].bins + 1) * width):
            hist[u64(w * BINS * width + i)] = 0.0
    for i in range(n):
        vote = votes[u64(i)]
        row, first, second, a, b = vote.row, u64(vote.first), u64(vote.second), vote.a, vote.b
        for w in range(count):
            window = windows[u64(w)]
            code = np.int64(codes[row, window.column])
            place = min(max((code - window.low) >> window.shift, 0) + 1, window.bins) if code else 0
            at = u64((w * BINS + place) * width)
            hist[at + first] += a
            if b:
                hist[at + second] += b
            if real:
                hist[at + u64(width - 1)] += vote.real


@step
def scan(
    hist: Array, base: int, order: Array, bins: int, k: int, width: int, sums: Array, rule: tuple
) -> tuple[float, int, float]:
    """Move the bins in `order` from right to left. Gives the best gain, its last bin, and the share that went left.

    sums[:width] holds the totals, and sums[width:] is scratch.
    """
    criterion, min_real, direction = rule
    total = 0.0
    for c in range(width):
        sums[width + c] = 0.0
        total += sums[c] if c < k else 0.0
    best, last, share, left = -1.0, -1, 0.0, 0.0
    for i in range(bins):
        at, added = base + order[u64(i)] * width, 0.0
        for c in range(k):
            added += hist[u64(at + c)]
        if added == 0:
            continue
        for c in range(width):
            sums[u64(width + c)] += hist[u64(at + c)]
        left += added
        right = total - left
        if right <= total * 1e-12:
            break
        if width > k and min(sums[width + k], sums[k] - sums[width + k]) < min_real:
            continue
        if direction and direction * (sums[1] * left - sums[width + 1] * total) < 0:
            continue
        gain = 0.0
        if criterion == ERROR:
            gain = sums[width] + sums[1] - sums[width + 1]
            gain = gain if direction else max(gain, total - gain)
        elif criterion == ENTROPY:
            for c in range(k):
                a, b = sums[width + c], sums[c] - sums[width + c]
                gain += a * math.log(a * total / (left * sums[c])) if a > 0 else 0.0
                gain += b * math.log(b * total / (right * sums[c])) if b > 0 else 0.0
        else:
            for c in range(k):
                gain += (sums[u64(width + c)] * total - sums[u64(c)] * left) ** 2
            gain /= left * right * total
        if gain > best:
            best, last, share = gain, i, left / total
    return best, last, share


@step
def lay_windows(codes: Array, votes: Array, n: int, columns: Array, windows: Array, ranges: Array) -> int:
    """A window for each allowed column that varies over the rows."""
    d = codes.shape[1]
    for j in range(d):
        ranges[0, j], ranges[1, j], ranges[2, j] = 65535, 65535, 0
    for i in range(n):
        row = votes[u64(i)].row
        for j in range(d):
            code = codes[row, u64(j)]
            ranges[0, u64(j)] = min(ranges[0, u64(j)], code)
            ranges[1, u64(j)] = min(ranges[1, u64(j)], np.uint16(code - 1))  # missing wraps round to the top
            ranges[2, u64(j)] = max(ranges[2, u64(j)], code)
    most, count = min(BINS - 1, max(12, n // 4)), 0
    for j in range(d):
        if columns[j].allowed and ranges[0, j] < ranges[2, j]:
            low, shift = 1 if columns[j].is_set else ranges[1, j] + 1, 0
            while not columns[j].is_set and (ranges[2, j] - low) >> shift >= most:
                shift += 1
            window = windows[count]
            window.column, window.low, window.shift, window.bins = j, low, shift, ((ranges[2, j] - low) >> shift) + 1
            count += 1
    return count


@step
def sort_categories(hist: Array, base: int, bins: int, k: int, width: int, by: int, order: Array, keys: Array) -> int:
    """The bins that have rows, in order of their share of one slot."""
    count = 0
    for place in range(bins + 1):
        weight = 0.0
        for c in range(k):
            weight += hist[base + place * width + c]
        if weight > 0:
            key, i = hist[base + place * width + by] / weight, count
            while i and keys[i - 1] > key:
                keys[i], order[i] = keys[i - 1], order[i - 1]
                i -= 1
            keys[i], order[i] = key, place
            count += 1
    return count


@step
def find_split(
    codes: Array, votes: Array, n: int, k: int, columns: Array, rule: tuple, near: tuple, work: tuple
) -> tuple[float, int, int, np.uint64]:
    """The gain, column, cut and mask of the best test for votes[:n] over k slots. The column is -1 if there is none.

    `near` is a column and a cut to look at closely, or -1.
    """
    hist, windows, ranges, sums, order, keys, marks = work
    criterion, min_real = rule
    width = k + (min_real > 0)
    count = lay_windows(codes, votes, n, columns, windows, ranges)
    for w in range(count):
        if windows[w].column == near[0] and windows[w].shift > 0:
            shift = max(0, windows[w].shift - 4)
            close = windows[count]
            close.column, close.low, close.shift, close.bins = near[0], near[1] + 1 - (32 << shift), shift, BINS - 1
            count += 1
    best, column, cut, mask, coarse = -1.0, -1, 0, u64(0), 0
    while count:
        fill(codes, votes, n, windows, count, width, width > k, hist)
        for c in range(width):
            sums[c] = 0.0
            for place in range(windows[0].bins + 1):
                sums[c] += hist[place * width + c]
        for w in range(count):
            window, base = windows[w], w * BINS * width
            j, missing = np.int64(window.column), False
            for c in range(k):
                missing |= hist[base + c] > 0
            is_set, by = columns[j].is_set, -1
            for turn in range((min(k, SET_ORDERS) if k > 2 else 1) if is_set else 1 + missing):
                if is_set:
                    above, by = by, -1
                    for c in range(k):
                        lighter = above < 0 or sums[c] < sums[above] or (sums[c] == sums[above] and c > above)
                        if lighter and (by < 0 or sums[c] > sums[by]):
                            by = c
                    bins = sort_categories(hist, base, window.bins, k, width, by, order, keys)
                else:  # missing values go right on the first turn, and left on the second
                    bins = window.bins + turn
                    for i in range(bins):
                        order[i] = i + 1 - turn
                direction = np.int64(columns[j].direction)
                gain, last, share = scan(hist, base, order, bins, k, width, sums, (criterion, min_real, direction))
                if last < 0 or gain <= best or (turn and not is_set and last == 0):
                    continue
                best, column, cut, coarse = gain, j, 0, window.shift
                # Values that none of these rows has follow the heavier side.
                if is_set:
                    mask = u64(2**63 - 1 if share > 0.5 else 0)
                    for i in range(bins):
                        bit = u64(1) << u64(order[i])
                        mask = mask | bit if i <= last else mask & ~bit
                else:
                    mask = u64(turn if missing else share > 0.5)
                    cut = 65535 if order[last] == window.bins else window.low + (order[last] << window.shift) - 1
        count = 0
        if coarse and cut < 65535:
            shift, close = max(0, coarse - 4), windows[0]
            close.column, close.low, close.shift = column, cut + 1 - (1 << coarse), shift
            close.bins = 2 << (coarse - shift)
            count, best = 1, best * (1 - 1e-9)  # so that the same cut is taken again, and refined further
        coarse = 0
    if column >= 0 and not columns[column].is_set:
        below, above = 0, 65536
        for i in range(n):
            code = np.int64(codes[votes[u64(i)].row, u64(column)])
            below, above = max(below, code if code <= cut else 0), min(above, code if code > cut else 65536)
        cut = 65535
        if above < 65536:
            start = columns[column].start
            middle, cut = (marks[start + below - 1] + marks[start + above - 1]) / 2, below
            while cut < above - 1:
                half = (cut + above) // 2
                cut, above = (half, above) if marks[start + half - 1] < middle else (cut, half)
    return best, column, cut, mask
