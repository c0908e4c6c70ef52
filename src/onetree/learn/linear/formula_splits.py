"""The best test for a leaf when each side gets a formula of its own.

Each bucket of each column holds the moments of a short list of terms. Running sums of those give both sides of every
cut, and forward selection gives their losses.
"""

import numpy as np

from onetree.jit import bare_step, inline_step
from onetree.learn.dtypes import ALL_CATEGORIES, BUCKETS, NO_CUT, Array, Record, i64, u64
from onetree.learn.linear.moments import FIRST_TERM, ONE, TARGET, place
from onetree.learn.linear.selection import FACTOR, select_forward, solve
from onetree.learn.objective import names_of
from onetree.learn.split_search import count_names, insert_sorted

FLOAT32_PRECISION = 1e-5  # of a bucket's sums
ROWS, REAL = -2, -1  # a bucket's moments are followed by its counts of rows and of real rows


@inline_step
def make_split_room(rows: int, columns: int, rules: Record) -> tuple:
    """The arrays that `find_formula_split` works in. The rows' vectors come first."""
    size = FIRST_TERM + rules.shortlist
    width = (size * (size + 1) // 2 + 2 + 7) // 8 * 8  # whole vector registers
    vectors, hist = np.empty((rows, size), np.float32), np.empty((columns * BUCKETS + 1, width), np.float32)
    order, keys = np.empty(BUCKETS + 1, np.int64), np.empty(BUCKETS + 1 + rules.most_terms, np.float64)
    chosen = np.empty(rules.most_terms + 1, np.int64)
    scanning = (np.empty((3, width), np.float64), chosen, np.empty((FACTOR + 1 + rules.most_terms, size), np.float64))
    return vectors, hist, np.empty(size, np.float64), order, keys, scanning


@bare_step
def standardise(votes: Array, n: int, data: tuple, shortlist: Array, vectors: Array) -> float:
    """Write each row's vector, centred and scaled on these rows so that float32 will do. Gives the target's scale."""
    codes, targets, terms, values = data
    spread = 0.0
    for a in range(vectors.shape[1] - 1, ONE, -1):
        term = terms[shortlist[max(a - FIRST_TERM, 0)]]
        first, total, squares = 0.0, 0.0, 0.0
        for i in range(n):
            row = votes[u64(i)].row
            value = targets[row].p_second if a == TARGET else values[term.start + codes[row, term.column]]
            first = value if i == 0 else first
            vectors[u64(i), u64(a)] = value - first
            total, squares = total + (value - first), squares + (value - first) ** 2
        mean = total / n
        spread = max(squares / n - mean**2, 1e-60) ** 0.5
        inverse = 1 / spread
        for i in range(n):
            vectors[u64(i), u64(a)] = (vectors[u64(i), u64(a)] - mean) * inverse
            vectors[u64(i), ONE] = 1
    return spread


@bare_step
def fill_moments(codes: Array, votes: Array, n: int, vectors: Array, windows: Array, count: int, hist: Array) -> None:
    """hist[window * BUCKETS + bucket] gets the moments of its rows. The last entry of `hist` is scratch."""
    width, own = hist.shape[1], u64(len(hist) - 1)
    for w in range(count):
        for at in range(w * BUCKETS, w * BUCKETS + windows[w].buckets + 1):
            for k in range(width):
                hist[u64(at), u64(k)] = 0
    for k in range(width):
        hist[own, u64(k)] = 0
    for i in range(n):
        vote, k = votes[u64(i)], 0
        for a in range(vectors.shape[1]):
            weighted = vote.a * vectors[u64(i), u64(a)]
            for b in range(a + 1):
                hist[own, u64(k)] = weighted * vectors[u64(i), u64(b)]
                k += 1
        hist[own, ROWS], hist[own, REAL] = 1, vote.real
        products = hist[own]
        for w in range(count):
            window = windows[u64(w)]
            code = i64(codes[vote.row, window.column])
            at = min(max((code - window.low) >> window.shift, 0) + 1, window.buckets) if code else 0
            sums = hist[u64(w * BUCKETS + at)]
            for k in range(width):
                sums[k] += products[k]


@bare_step
def scan_cuts(buckets: Array, order: Array, count: int, column: Record, limits: tuple, work: tuple) -> tuple:
    """Move the buckets in `order` from right to left, one by one.

    Gives the least loss with its test's price, the place of the last bucket on its left, and whether values that these
    rows lack go left: with most of the weight or, where names have a price, with most of the names.
    """
    (sides, chosen, scratch), (rule, min_real_rows, unit, name_price, _) = work, limits
    is_priced = column.is_set != 0 and name_price > 0
    names, left_names = count_names(column, order, i64(0), count) if is_priced else 0, 0
    whole, left, right = sides[0], sides[1], sides[2]
    for k in range(len(left)):
        left[k] = 0.0
    best, last, others_left = np.inf, -1, False
    for i in range(count):
        moved = buckets[order[i]]
        if moved[ROWS] == 0:
            continue
        for k in range(len(left)):
            left[k] += moved[k]
            right[k] = whole[k] - left[k]
        left_names += names_of(column, order[i]) if is_priced else 0
        if right[ROWS] == 0 or min(left[REAL], right[REAL]) < min_real_rows:
            continue
        loss = (column.price + name_price * max(0, min(left_names, names - left_names) - 1)) / unit
        loss += select_forward(left, left[ROWS], rule, chosen, i64(0), scratch)[0]
        if loss < best:
            loss += select_forward(right, right[ROWS], rule, chosen, i64(0), scratch)[0]
            if loss < best:
                best, last = loss, i
                others_left = 2 * left_names > names or (2 * left_names == names and left[0] > right[0])
    return best, last, others_left


@bare_step
def order_categories(buckets: Array, count: int, residual: Array, by_slope: bool, order: Array, keys: Array) -> int:
    """Order the buckets that have rows by their mean residual, or by its slope along the term where that differs most.

    `residual` has the factor on each entry of a row's vector that gives the row's residual.
    """
    along, most = ONE, 0.0
    for a in range(FIRST_TERM, len(residual) * by_slope):
        explained = 0.0
        for at in range(count):
            explained += residual_slope(buckets[at], residual, a) ** 2 * buckets[at, place(a, a)]
        along, most = (a, explained) if explained > most else (along, most)
    filled = 0
    for at in range(count):
        if buckets[at, ROWS]:
            insert_sorted(keys, order, i64(filled), residual_slope(buckets[at], residual, along), at)
            filled += 1
    return filled


@bare_step
def residual_slope(moments: Array, residual: Array, along: int) -> float:
    product = 0.0
    for a in range(len(residual)):
        product += residual[a] * moments[place(a, along)]
    return product / max(moments[place(along, along)], 1e-30)


@bare_step
def find_formula_split(
    codes: Array, votes: Array, n: int, columns: Array, windows: Array, count: int, limits: tuple, work: tuple
) -> tuple[float, int, int, np.uint64]:
    """The gain, column, cut and mask of the best test for votes[:n] in the windows, or column -1.

    The rows' vectors must be in `work` already. `limits` is (the rule for terms, the fewest real rows on a side, the
    loss of one unit of the vectors' squared error, the price of a name, how many times to look closer at the best cut).
    """
    rule, _, unit, _, closer_looks = limits
    vectors, hist, residual, order, keys, scanning = work
    sides, chosen, scratch = scanning
    unsplit, best, column, cut, mask = 0.0, np.inf, -1, 0, u64(0)
    while count:
        fill_moments(codes, votes, n, vectors, windows, count, hist)
        coarse = 0
        for w in range(count):
            window, buckets = windows[w], hist[w * BUCKETS : (w + 1) * BUCKETS]
            for k in range(hist.shape[1]):
                sides[0, k] = 0.0
            for at in range(window.buckets + 1):
                for k in range(hist.shape[1]):
                    sides[0, k] += buckets[at, k]
            if w == 0:
                unsplit, terms = select_forward(sides[0], sides[0, ROWS], rule, chosen, i64(0), scratch)
                solve(chosen, terms, scratch, keys)
                for a in range(len(residual)):
                    residual[a] = a == TARGET
                for i in range(terms + 1):
                    residual[chosen[i - 1] if i else ONE] = -keys[i]
            is_set, missing = columns[window.column].is_set, buckets[0, ROWS] > 0
            for turn in range(2 if is_set or missing else 1):
                if is_set:
                    moves = order_categories(buckets, window.buckets + 1, residual, turn > 0, order, keys)
                else:  # missing values go right on the first turn, and left, before the lowest bucket, on the second
                    moves = window.buckets + turn
                    for i in range(moves):
                        order[i] = i + 1 - turn
                loss, last, others_left = scan_cuts(buckets, order, moves, columns[window.column], limits, scanning)
                if loss >= best or (turn and not is_set and last == 0):
                    continue
                best, column, cut, coarse = loss, i64(window.column), 0, window.shift
                if is_set:
                    mask = u64(ALL_CATEGORIES if others_left else 0)
                    for i in range(moves):
                        bit = u64(1) << u64(order[i])
                        mask = mask | bit if i <= last else mask & ~bit
                else:
                    mask = u64(turn if missing else others_left)
                    cut = NO_CUT if order[last] == window.buckets else window.low + (order[last] << window.shift) - 1
        count = 0
        if coarse and cut != NO_CUT and closer_looks:  # the buckets on either side of the cut, in sixteen finer ones
            close = windows[0]
            close.column, close.shift = column, max(coarse - 3, 0)
            close.low, close.buckets = cut + 1 - (1 << coarse), 2 << coarse >> close.shift
            count, closer_looks, best = 1, closer_looks - 1, best * (1 + 1e-5) + 1e-5 * unsplit
    return (unsplit - best) * unit, column, cut, mask
