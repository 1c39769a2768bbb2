"""The metrics and methods in plain Python, sharing no code with tastesim.

Ratings are {user: {item: rating}}. `order` lists names as they were added, which decides ties.
"""

import math
from statistics import fmean

DISTANCES = ("manhattan", "euclidean", "chebyshev", "minkowski:3", "minkowski:1.5", "msd")
SIMILARITIES = (
    "pearson",
    "cosine",
    "cosine-all",
    "adjusted-cosine",
    "jaccard",
    "agreement",
    "affinity",
)
METRICS = DISTANCES + SIMILARITIES


def nested(triples):
    table = {}
    for user, item, rating in triples:
        table.setdefault(user, {})[item] = rating
    return table


def transposed(table):
    return nested((item, user, r) for user, row in table.items() for item, r in row.items())


def scaler(table):
    every = [rating for row in table.values() for rating in row.values()]
    low, high = min(every), max(every)
    return lambda rating: (rating - low) / (high - low) if high > low else 1.0


def cosine(xs, ys):
    if math.hypot(*xs) < 1e-10 or math.hypot(*ys) < 1e-10:
        return None
    return sum(x * y for x, y in zip(xs, ys, strict=True)) / math.hypot(*xs) / math.hypot(*ys)


def metric(name, table, a, b, damping=10):
    shared = [key for key in table[a] if key in table[b]]
    if not shared:
        return None
    xs, ys = [table[a][key] for key in shared], [table[b][key] for key in shared]
    gaps = [abs(x - y) for x, y in zip(xs, ys, strict=True)]
    match name.split(":"):
        case ["manhattan"]:
            return sum(gaps)
        case ["euclidean"]:
            return math.hypot(*gaps)
        case ["chebyshev"]:
            return max(gaps)
        case ["minkowski", power]:
            return sum(gap ** float(power) for gap in gaps) ** (1 / float(power))
        case ["msd"]:
            return fmean(gap**2 for gap in gaps)
        case ["pearson"]:
            return cosine([x - fmean(xs) for x in xs], [y - fmean(ys) for y in ys])
        case ["cosine"]:
            return cosine(xs, ys)
        case ["cosine-all"]:
            keys = [*(table[a] | table[b])]
            return cosine(*([table[who].get(key, 0) for key in keys] for who in (a, b)))
        case ["adjusted-cosine"]:
            means = {key: fmean(row.values()) for key, row in transposed(table).items()}
            return cosine(*([table[who][key] - means[key] for key in shared] for who in (a, b)))
        case ["jaccard"]:
            return len(shared) / len(table[a] | table[b])
        case ["agreement"]:
            z = scaler(table)
            return fmean(1 - abs(z(x) - z(y)) for x, y in zip(xs, ys, strict=True))
        case ["affinity"]:
            z = scaler(table)
            agreement = sum(1 - abs(z(x) - z(y)) for x, y in zip(xs, ys, strict=True))
            return agreement / math.sqrt((len(table[a]) + damping) * (len(table[b]) + damping))


def ranking(scores, order, sign=-1):
    return sorted(scores.items(), key=lambda p: (sign * round(p[1], 9), order.index(p[0])))


def neighbors(name, table, who, order, min_shared=1, damping=10):
    values = {
        other: metric(name, table, who, other, damping)
        for other in table
        if other != who and len(table[who].keys() & table[other].keys()) >= min_shared
    }
    defined = {other: value for other, value in values.items() if value is not None}
    return ranking(defined, order, 1 if name in DISTANCES else -1)


def nearest(table, user, users, name="manhattan", k=1, min_shared=1):
    near = neighbors(name, table, user, users, min_shared)[:k]
    if k == 1:
        weights = {other: 1 for other, _ in near}
    else:
        weights = {other: 1 / (1 + v) if name in DISTANCES else v for other, v in near}
    votes = transposed({other: table[other] for other, w in weights.items() if w > 1e-9})
    return {
        item: fmean(row.values(), [weights[other] for other in row]) for item, row in votes.items()
    }


def interests(table, events=()):
    """{user: {item: (interest, opinion, consumed)}}. An event pair is (user, item, x, consumed)."""
    z = scaler(table)
    rated = ((u, i, (z(r), z(r), True)) for u, row in table.items() for i, r in row.items())
    acted = ((u, i, (x, float(x >= 0.5), consumed)) for u, i, x, consumed in events)
    return nested([*rated, *acted])


def is_liked(pair):
    return pair[0] >= 0.5 - 1e-9


def popular(pairs):
    return {item: sum(p[0] for p in row.values()) for item, row in transposed(pairs).items()}


def affinities(pairs, who, damping):
    """{other: (affinity, mean difference)}."""
    own, found = pairs.get(who, {}), {}
    for other, theirs in pairs.items():
        gaps = [abs(own[key][1] - theirs[key][1]) for key in own if key in theirs]
        if other != who and gaps:
            sizes = (len(own) + damping) * (len(theirs) + damping)
            found[other] = (len(gaps) - sum(gaps)) / math.sqrt(sizes), fmean(gaps)
    return found


def similar(pairs, item, items):
    found = affinities(transposed(pairs), item, 10)
    return ranking({key: value for key, (value, gap) in found.items() if gap <= 0.5 + 1e-9}, items)


def by_users(pairs, user, users):
    sparse = fmean(map(len, pairs.values())) < 10
    close = {key: v for key, (v, _) in affinities(pairs, user, 20 if sparse else 0).items()}
    near = ranking(close, users)[: 200 if sparse else 100]
    weights = {other: w ** (3 if sparse else 2) for other, w in near if w > 1e-9}
    scores = {}
    for item, row in transposed(pairs).items():
        if any(is_liked(pair) for other, pair in row.items() if other in weights):
            total = sum(weights.get(other, 0) * pair[0] ** 1.5 for other, pair in row.items())
            scores[item] = total / sum(weights.values()) / len(row) ** 0.1
    return scores


def by_items(pairs, user, weights, priors, power):
    """With a model that knows no times and no content."""
    own, scores = pairs[user], {}
    for item, prior in priors.items():
        reaching = {mine: weights[mine, item] for mine in own if (mine, item) in weights}
        total = sum(own[mine][0] ** power * weight for mine, weight in reaching.items())
        if total > 1e-12 and any(is_liked(own[mine]) and w >= 0 for mine, w in reaching.items()):
            scores[item] = total * len(own) / (len(own) + 20) + prior
    return scores


def listed(pairs, user, items, method, scores):
    """[(item, score, method)]: what the user has not consumed, filled with popular items."""
    rows = [(item, score, method) for item, score in ranking(scores, items)]
    if method != "nearest":
        every = dict.fromkeys(items, 0.0) | popular(pairs)
        fill = {item: score for item, score in every.items() if item not in scores}
        rows += [(item, score, "popular") for item, score in ranking(fill, items)]
    barred = {item for item, pair in pairs.get(user, {}).items() if pair[2]}
    if method in ("users", "items"):
        by_item = transposed(pairs)
        barred |= {item for item, row in by_item.items() if not any(map(is_liked, row.values()))}
    return [row for row in rows if row[0] not in barred]
