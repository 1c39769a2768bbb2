"""The report on a plan, and the id by which a later import is held to it."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np
from sqlalchemy import Connection

from tastesim.importing.load.diff import RowChanges
from tastesim.importing.load.import_report import LISTED, ImportReport, RowCounts
from tastesim.importing.load.item_matching import case_twins, unshared_note
from tastesim.importing.load.plan import ImportPlan
from tastesim.importing.load.spool import Spool
from tastesim.messages import hint, option
from tastesim.recommend.sql.methods import NEAREST_BELOW, STALE_FROM
from tastesim.storage.schema.tables import items, users
from tastesim.text import quoted

_TWINS_LISTED = 100


def report_on(plan: ImportPlan, connection: Connection | None) -> ImportReport:
    request, incoming = plan.request, plan.request.incoming
    if plan.replaced_sets:
        connection = None
    twins = case_twins(connection, users, plan.user_names)
    twins += case_twins(connection, items, [*plan.item_names, *plan.catalog.names])
    low, high = plan.fit.scale.range or (None, None)
    per_kind = np.zeros(len(incoming.kinds), np.int64)
    for rows in incoming.events:
        per_kind += np.bincount(rows["kind"], minlength=len(per_kind))
    report = ImportReport(
        **asdict(_counts(incoming.ratings, plan.ratings)),
        dry_run=request.options.dry_run,
        events=_counts(incoming.events, plan.events),
        kinds={kind: n for kind, n in zip(incoming.kinds, per_kind.tolist(), strict=True) if n},
        users=len(plan.user_names),
        items=len(set(plan.item_names)),
        first_users=tuple(plan.user_names[: LISTED // 2]),
        first_items=tuple(list(incoming.items)[: LISTED // 2]),
        new_users=len(plan.users.new),
        new_items=len(plan.items.new),
        matched_by_title=plan.matches.matched_by_title,
        scale_low=low,
        scale_high=high,
        likes=plan.fit.scale.likes,
        replaced_sample=bool(plan.replaced_sets),
        should_train=_should_train(plan),
        case_twins=tuple(twins[:_TWINS_LISTED]),
        notes=(*plan.notes, *plan.matches.notes, *_remarks(plan, connection)),
        sources=tuple(request.understood),
        catalog=None if request.catalog is None else plan.catalog.report(set(plan.item_names)),
    )
    return replace(report, plan_id=plan_id(plan)) if report.dry_run else report


def plan_id(plan: ImportPlan) -> str:
    """A digest of every change. Others' writes alter it only if they alter the changes."""
    others = (plan.users.new, plan.items.new, plan.fit.settings, plan.replaced_sets)
    digest = hashlib.sha256(repr((others, plan.catalog.changes, plan.titles.changes)).encode())
    for changes in (plan.ratings, plan.events):
        for spool in (changes.inserted, changes.deleted):
            digest.update(b"%d rows" % len(spool))
            for rows in map(np.copy, spool):
                for side, names in (("user", plan.users), ("item", plan.items)):
                    is_new = rows[side] >= names.first_new  # these ids shift when anyone joins
                    rows[side][is_new] = names.first_new - 1 - rows[side][is_new]
                digest.update(rows.data)
    return digest.hexdigest()[:32]


def _counts(read: Spool, c: RowChanges) -> RowCounts:
    return RowCounts(len(read), c.added, c.updated, c.unchanged, c.removed, c.repeated, c.overtaken)


def _should_train(plan: ImportPlan) -> bool:
    stored, both = plan.stored, (plan.ratings, plan.events)
    changed = sum(changes.changed for changes in both)
    if stored.model is None:
        grown = sum(changes.added - changes.removed for changes in both)
        return changed > 0 and stored.ratings + stored.last_event + grown >= NEAREST_BELOW
    rows, changes_then = stored.model
    return changed > 0 and stored.changes + changed - changes_then > STALE_FROM * rows


def _remarks(plan: ImportPlan, connection: Connection | None) -> Iterator[str]:
    changes, options = plan.ratings, plan.request.options
    if options.sync and options.reading.user:
        yield option("sync") + f" covers only {quoted(plan.user_names[0])}."
    elif options.sync and options.prefix:
        yield (
            option("sync") + f" covers only users whose names start with {quoted(options.prefix)}."
        )
    if options.reading.user and plan.user_names:
        yield from unshared_note(connection, plan.user_names[0], plan.item_names)
    if changes.newer_replaced:
        yield (
            f"For {changes.newer_replaced:,} of the updates, the stored rating has a later date "
            "than the source's."
        )
    only_ones = changes.low == changes.high == 1 and changes.added > 1
    if only_ones and not (plan.stored.ratings or plan.fit.scale.likes):
        yield "Every rating is 1. " + hint("if these are likes, give " + option("likes", True))
