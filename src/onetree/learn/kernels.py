"""One pass down a tree: refit its tests, total its leaves, and grow it best first."""

import numpy as np

from onetree.jit import kernel, step
from onetree.learn.records import BINS, ERROR, VOTE, WINDOW
from onetree.learn.splitting import find_split

Array = np.ndarray
u64 = np.uint64
LANES = 256


@step
def goes_left(cut: int, mask: int, code: int) -> np.uint64:
    return u64(u64(code) - u64(1) < u64(cut)) | (u64(mask) >> u64(min(code, 63))) & u64(1)


@kernel
def descend(nodes: Array, codes: Array, rows: Array, ends: Array) -> None:
    """Move each row from its node in `ends` down to a leaf. Many rows step together, which hides the waits."""
    lanes = np.empty(LANES, np.uint32)
    for start in range(0, len(rows), LANES):
        active = u64(0)
        for i in range(start, min(start + LANES, len(rows))):
            lanes[active] = i
            active += u64(nodes[ends[u64(i)]].feature >= 0)
        while active:
            kept = u64(0)
            for lane in range(active):
                i = lanes[lane]
                node = nodes[ends[i]]
                left = np.int64(goes_left(node.cut, node.mask, codes[rows[i], u64(node.feature)]))
                after = u64(node.right + left * (node.left - node.right))
                ends[i], lanes[kept] = after, i
                kept += u64(nodes[after].feature >= 0)
            active = kept


@step
def partition(node: np.void, codes: Array, rows: Array, spare: Array) -> int:
    """Put the node's left rows first, keeping their order so that memory is read forwards."""
    cut, mask, column, start, end = node.cut, node.mask, u64(node.feature), node.start, node.end
    left, right = u64(start), u64(0)
    for i in range(start, end):
        row = rows[u64(i)]
        side = goes_left(cut, mask, codes[row, column])
        rows[left], spare[right] = row, row
        left += side
        right += u64(1) - side
    for i in range(right):
        rows[left + u64(i)] = spare[u64(i)]
    return np.int64(left)


@step
def settle(node: np.void, sums: Array, smooth: bool) -> None:
    """Read a node's label and loss off its sums: one per slot, then the sum of squares."""
    weight, squares, label = 0.0, 0.0, 0
    for c in range(len(sums) - 1):
        weight += sums[c]
        squares += sums[c] ** 2
        label = c if sums[c] > sums[label] else label
    loss = sums[-1] - squares / max(weight, 1e-300) if smooth else weight - sums[label]
    node.weight, node.label, node.loss = weight, label, loss if loss > weight * 1e-13 else 0.0


@step
def total(node: np.void, sums: Array, targets: Array, rows: Array, smooth: bool) -> None:
    for c in range(len(sums)):
        sums[c] = 0.0
    real, squares = 0.0, 0.0
    for i in range(node.start, node.end):
        target = targets[rows[u64(i)]]
        weight = np.float64(target.weight)
        real += target.real
        if smooth:
            share = np.float64(target.share)
            sums[target.second] += weight * share
            squares += weight * (share**2 + (1 - share) ** 2)
            weight *= 1 - share
        sums[target.first] += weight
    sums[-1], node.real = squares, real
    settle(node, sums, smooth)


@step
def sample_votes(node: np.void, targets: Array, rows: Array, s: np.void, slots: Array, votes: Array) -> tuple[int, int]:
    """Every so many of the node's rows, with the classes among them numbered from 0. Gives both counts.

    Rows that the node gets wrong are fewer and say more, so they have a stride of their own.
    """
    count = node.end - node.start
    wrong = count if s.smooth else np.int64(count * node.loss / node.weight)
    stride, wrong_stride = 1 + count // s.sample, 1 + wrong // s.sample
    wait, wrong_wait = s.offset % stride, s.offset % wrong_stride
    n, k = 0, 2 if s.classes == 2 else 0
    for c in range(s.classes):
        slots[c] = c if s.classes == 2 else -1
    for i in range(node.start, node.end):
        row = rows[u64(i)]
        target = targets[row]
        usual = np.int64(target.first == node.label or s.smooth)
        wait, wrong_wait = wait - usual, wrong_wait - 1 + usual
        if wait >= 0 and wrong_wait >= 0:
            continue
        times = stride if usual else wrong_stride
        wait, wrong_wait = wait + times * usual, wrong_wait + times * (1 - usual)
        second = target.second if target.share > 0 else target.first
        for c in (target.first, second):
            if slots[c] < 0:
                slots[c] = k
                k += 1
        vote = votes[u64(n)]
        vote.row, vote.first, vote.second, vote.real = row, slots[target.first], slots[second], times * target.real
        vote.a, vote.b = times * target.weight * (1 - target.share), times * target.weight * target.share
        n += 1
    return n, k


@step
def side_votes(
    nodes: Array,
    at: int,
    worth: Array,
    codes: Array,
    targets: Array,
    rows: Array,
    s: np.void,
    ends: Array,
    votes: Array,
) -> tuple[int, float, float, float]:
    """Each row votes for the subtree that serves it better, by the margin that it does.

    Gives the number of votes, the weight for left and for right, and the weight that the present test satisfies.
    """
    node = nodes[at]
    own = rows[node.start : node.end]
    for side in range(2):
        for i in range(len(own)):
            ends[side, u64(i)] = node.right if side else node.left
        descend(nodes, codes, own, ends[side])
    n, left, right, met = u64(0), 0.0, 0.0, 0.0
    for i in range(len(own)):
        row, a, b = own[u64(i)], ends[0, u64(i)], ends[1, u64(i)]
        target = targets[row]
        lead = worth[b, target.first] - worth[a, target.first]
        if s.smooth:
            lead += target.share * (worth[b, target.second] - worth[a, target.second] - lead)
        vote = votes[n]
        vote.row, vote.first, vote.a, vote.b, vote.real = row, lead > 0, abs(lead) * target.weight, 0.0, 0.0
        n += u64(vote.a != 0)
    for i in range(n):
        vote = votes[u64(i)]
        right += vote.a * vote.first
        left += vote.a * (1 - vote.first)
        met += vote.a * (goes_left(node.cut, node.mask, codes[vote.row, u64(node.feature)]) != u64(vote.first))
    return np.int64(n), left, right, met


@step
def push(heap: Array, gains: Array, size: int, node: int) -> None:
    while size and gains[heap[(size - 1) // 2]] < gains[node]:
        heap[size] = heap[(size - 1) // 2]
        size = (size - 1) // 2
    heap[size] = node


@step
def pop(heap: Array, gains: Array, size: int) -> int:
    """Take the top off a heap, which then has `size` entries."""
    top, last, at = heap[0], heap[size], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and gains[heap[child + 1]] > gains[heap[child]]:
            child += 1
        if gains[heap[child]] <= gains[last]:
            break
        heap[at], at = heap[child], child
    heap[at] = last
    return top


@kernel
def develop(
    nodes: Array,
    count: int,
    sums: Array,
    codes: Array,
    targets: Array,
    rows: Array,
    columns: Array,
    marks: Array,
    settings: Array,
) -> int:
    """Send `rows` down nodes[:count], refitting and growing as the settings say. Gives the new number of nodes.

    `sums` is (nodes, classes + 1). It is written for every node, and read first if the tests are refitted.
    """
    s, d = settings[0], codes.shape[1]
    width = s.classes + 1
    work = (
        np.empty((d + 1) * BINS * width, np.float64),
        np.empty(d + 1, WINDOW),
        np.empty((3, d), np.uint16),
        np.empty(2 * width, np.float64),
        np.empty(BINS + 1, np.int64),
        np.empty(BINS + 1, np.float64),
        marks,
    )
    votes, ends = np.empty(len(rows) + 1, VOTE), np.empty((2, len(rows) + 1), np.uint32)
    gains, heap, slots = np.empty(len(nodes), np.float64), np.empty(len(nodes), np.int64), np.empty(width, np.int64)
    chosen, open_columns = np.empty(len(nodes), np.int64), np.empty(d, columns.dtype)
    worth = np.empty((count if s.refit else 0, width), np.float32)  # how much each leaf's answer suits each slot
    for at in range(len(worth)):
        weight, squares = max(nodes[at].weight, 1e-300), 0.0
        for c in range(s.classes):
            squares += (sums[at, c] / weight) ** 2
        for c in range(s.classes):
            worth[at, c] = 2 * sums[at, c] / weight - squares if s.smooth else c == nodes[at].label

    nodes[0].start, nodes[0].end = 0, len(rows)
    given, visited, waiting, splits = count, 0, 0, s.splits
    while visited < count or (waiting and splits):
        if visited < count:
            at = visited
            visited += 1
            node = nodes[at]
            is_leaf = node.feature < 0
            if is_leaf:
                total(node, sums[at], targets, rows, s.smooth != 0)
                if not splits or node.loss <= s.price or node.depth >= s.max_depth:
                    continue
            n, k, left, right, met, feature = 0, 2, 0.0, 0.0, 0.0, np.int64(node.feature)
            if is_leaf:
                n, k = sample_votes(node, targets, rows, s, slots, votes)
            elif s.refit:
                n, left, right, met = side_votes(nodes, at, worth, codes, targets, rows, s, ends, votes)
            gain, column, cut, mask = -1.0, -1, 0, u64(0)
            if is_leaf or met < (left + right) * (1 - 1e-9):
                for j in range(d):
                    own, given_column = open_columns[j], columns[j]
                    own.start, own.is_set = given_column.start, given_column.is_set
                    own.allowed, own.direction = given_column.allowed, 0
                    if given_column.direction:  # a refit may move a monotonic test, but not add or turn one
                        own.direction = given_column.direction if is_leaf else 1
                        own.allowed &= is_leaf or j == feature
                    own.allowed &= at > 0 or s.first_column < 0 or j == s.first_column
                rule = (s.criterion, s.min_real) if is_leaf else (ERROR, 0.0)
                near = (feature, np.int64(node.cut))
                gain, column, cut, mask = find_split(codes, votes, n, k, open_columns, rule, near, work)
            if is_leaf:
                if column >= 0:
                    gains[at], chosen[at], node.cut, node.mask = gain, column, cut, mask
                    push(heap, gains, waiting, at)
                    waiting += 1
                continue
            if s.refit:
                drop_right = left + s.price * nodes[node.right].leaves
                drop_left = right + s.price * nodes[node.left].leaves
                if max(drop_right, drop_left) > max(gain, met):
                    node.cut, node.mask = (65535, 2**63 - 1) if drop_right > drop_left else (0, 0)
                elif gain > met * (1 + 1e-7):
                    node.feature, node.cut, node.mask = column, cut, mask
                    lean = 0.0
                    for i in range(n):
                        vote = votes[u64(i)]
                        sent = goes_left(node.cut, node.mask, codes[vote.row, u64(column)])
                        lean += vote.a * (1.0 if sent != u64(vote.first) else -1.0)
                    if lean < 0:
                        node.left, node.right = node.right, node.left
        else:
            waiting, splits = waiting - 1, splits - 1
            at = pop(heap, gains, waiting)
            node = nodes[at]
            node.feature, node.left, node.right = chosen[at], count, count + 1
            for child in (count, count + 1):
                nodes[child].feature, nodes[child].left, nodes[child].right = -1, -1, -1
            count += 2
        middle = partition(node, codes, rows, ends[0])
        low, high = nodes[node.left], nodes[node.right]
        low.start, low.end, high.start, high.end = node.start, middle, middle, node.end
        low.depth = high.depth = node.depth + 1
    for at in range(given - 1, -1, -1):
        node = nodes[at]
        if node.feature >= 0:
            for c in range(width):
                sums[at, c] = sums[node.left, c] + sums[node.right, c]
            node.real = nodes[node.left].real + nodes[node.right].real
            settle(node, sums[at], s.smooth != 0)
    return count


@kernel
def trim(nodes: Array, root: int, price: float, min_real: float, max_depth: int, out: Array, old: Array) -> int:
    """Copy to `out`, depth first, the part below `root` with the least loss plus `price` per leaf.

    Tests that send no row to one side are skipped, and those that break a limit go. `old` gets each node's source.
    """
    cost, stand_in = np.empty(len(nodes), np.float64), np.empty(len(nodes), np.int64)
    leaves, stack = np.empty(len(nodes), np.int64), np.empty(2 * len(nodes) + 2, np.int64)
    for at in range(len(nodes) - 1, root - 1, -1):
        node = nodes[at]
        cost[at], leaves[at], stand_in[at] = node.loss + price, 1, at
        if node.feature < 0:
            continue
        a, b = node.left, node.right
        if nodes[a].weight == 0 or nodes[b].weight == 0:
            live = a if nodes[b].weight == 0 else b
            cost[at], leaves[at], stand_in[at] = cost[live], leaves[live], stand_in[live]
        elif min(nodes[a].real, nodes[b].real) >= min_real and node.depth < max_depth:
            if cost[a] + cost[b] < cost[at] - 1e-13 * node.weight:
                cost[at], leaves[at] = cost[a] + cost[b], leaves[a] + leaves[b]
    stack[0], stack[1], size, count = root, nodes[root].depth, 2, 0
    while size:
        size -= 2
        at, depth = stand_in[stack[size]], stack[size + 1]
        out[count], old[count] = nodes[at], at
        copy = out[count]
        copy.leaves, copy.depth = leaves[at], depth
        count += 1
        if leaves[at] == 1:
            copy.feature, copy.left, copy.right = -1, -1, -1
        else:
            stack[size], stack[size + 1], stack[size + 2], stack[size + 3] = copy.right, depth + 1, copy.left, depth + 1
            size += 4
            copy.left, copy.right = count, count + 2 * leaves[copy.left] - 1
    return count
