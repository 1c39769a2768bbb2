"""Who may use what tastesim creates, and keeping users' own views and grants through an upgrade."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from tastesim.errors import SchemaError
from tastesim.storage.statements import run_text
from tastesim.text import printable

GRANTEE = "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END"
_OBJECTS = """(
SELECT oid, xmin, 'TABLE ' || oid::regclass::text AS name, relowner AS owner, relacl AS acl
  FROM pg_class WHERE relkind IN ('r', 'v', 'm', 'S')
UNION ALL SELECT oid, xmin, 'FUNCTION ' || oid::regprocedure::text, proowner,
  coalesce(proacl, acldefault('f', proowner)) FROM pg_proc WHERE starts_with(proname, 'tastesim_')
) AS objects"""
_GRANTS_ON_NEW_OBJECTS = f"""SELECT DISTINCT name, {GRANTEE} FROM {_OBJECTS}, aclexplode(acl)
WHERE xmin = pg_current_xact_id()::xid AND oid <> ALL(CAST(:oids AS oid[])) AND grantee <> owner"""
_ROLES_BY_DEFAULT = f"""SELECT DISTINCT {GRANTEE} FROM pg_class c, aclexplode(relacl)
WHERE relnamespace = CAST(quote_ident(current_schema()) AS regnamespace) AND relname = ANY(:names)
AND grantee <> relowner AND grantee IN (
  SELECT (aclexplode(defaclacl)).grantee FROM pg_default_acl WHERE defaclobjtype = 'r'
  AND defaclrole = c.relowner AND defaclnamespace IN (0, c.relnamespace)) ORDER BY 1"""


def _rows(connection: Connection, query: str, **values: Any) -> list[Any]:
    return list(connection.execute(text(query), values))


@contextmanager
def creating_privately(connection: Connection) -> Iterator[None]:
    """What is created meanwhile is its owner's alone.

    A database's default privileges may grant every new table to other roles, as Supabase's do for
    its anonymous one. A view would then show them everything, even with row-level security on.
    """
    before = [oid for (oid,) in _rows(connection, f"SELECT oid FROM {_OBJECTS}")]
    yield
    for name, grantee in _rows(connection, _GRANTS_ON_NEW_OBJECTS, oids=before):
        run_text(connection, f"REVOKE ALL ON {name} FROM {grantee}")


def roles_by_default(connection: Connection, names: Collection[str]) -> list[str]:
    """The roles that have a right on one of these tables, and get one on every new table."""
    return [role for (role,) in _rows(connection, _ROLES_BY_DEFAULT, names=list(names))]


# No migration replaces these tables, so the views that users built on them can stay in place.
_ONLY_EXTENDED = {"users", "items", "ratings", "hidden_items", "item_tags"}
_HERE = "relnamespace = CAST(quote_ident(current_schema()) AS regnamespace)"
_NAMED = f"SELECT oid FROM pg_class WHERE {_HERE} AND relname = ANY(:names)"
_OWNER = f"SELECT relowner::regrole::text FROM pg_class WHERE {_HERE} AND relname = 'ratings'"
_VIEWS_ON = """
WITH RECURSIVE built(oid, depth) AS (
  SELECT unnest(CAST(:oids AS oid[])), 0
  UNION
  SELECT ev_class, depth + 1 FROM built
  JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = built.oid
  JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND objid = r.oid
  WHERE rulename = '_RETURN' AND ev_class <> built.oid AND depth < 100)
SELECT c.oid, c.oid::regclass::text AS name, relowner::regrole::text AS owner,
  CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END AS kind,
  coalesce(' WITH (' || array_to_string(reloptions, ', ') || ')', '') || ' AS '
    || rtrim(pg_get_viewdef(c.oid), ';')
    || CASE WHEN relispopulated THEN '' ELSE ' WITH NO DATA' END AS definition
FROM built JOIN pg_class c USING (oid) WHERE c.oid <> ALL(CAST(:ours AS oid[]))
GROUP BY c.oid ORDER BY max(depth)"""
_GRANT = f"""{GRANTEE} || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END"""
# Each row has the statement that makes one thing anew, if the relation or column is still there.
_ATTACHED = f"""
WITH kept AS (SELECT *, oid::regclass::text AS name FROM pg_class
  WHERE oid = ANY(CAST(:oids AS oid[])))
SELECT name, NULL, format('GRANT %s ON %s TO %s', privilege_type, name, {_GRANT})
  FROM kept, aclexplode(relacl) WHERE grantee <> relowner
UNION ALL SELECT name, attname,
  format('GRANT %s (%I) ON %s TO %s', privilege_type, attname, name, {_GRANT})
  FROM kept JOIN pg_attribute ON attrelid = kept.oid, aclexplode(attacl)
UNION ALL SELECT name, NULL, pg_get_triggerdef(t.oid) FROM kept JOIN pg_trigger t
  ON tgrelid = kept.oid WHERE NOT tgisinternal AND NOT starts_with(tgname, 'tastesim_')
UNION ALL SELECT name, NULL, pg_get_ruledef(r.oid) FROM kept JOIN pg_rewrite r
  ON ev_class = kept.oid WHERE rulename <> '_RETURN'
UNION ALL SELECT name, NULL, pg_get_indexdef(indexrelid) FROM kept JOIN pg_index
  ON indrelid = kept.oid WHERE relkind = 'm'
UNION ALL SELECT name, attname, format('COMMENT ON %s %s IS %L',
    CASE WHEN objsubid > 0 THEN 'COLUMN' WHEN relkind = 'm' THEN 'MATERIALIZED VIEW'
      WHEN relkind = 'v' THEN 'VIEW' ELSE 'TABLE' END,
    concat_ws('.', name, quote_ident(attname)), description)
  FROM kept JOIN pg_description ON objoid = kept.oid AND classoid = 'pg_class'::regclass
  LEFT JOIN pg_attribute ON attrelid = kept.oid AND attnum = objsubid"""
_RIGHTS_ON_ALL = f"""
WITH ours AS (SELECT * FROM pg_class WHERE oid = ANY(CAST(:oids AS oid[])) AND relkind = 'r')
SELECT privilege_type, {GRANTEE} FROM ours, aclexplode(relacl) WHERE grantee <> relowner
GROUP BY 1, 2 HAVING count(DISTINCT ours.oid) = (SELECT count(*) FROM ours)"""
_RELATIONS = f"""SELECT oid, oid::regclass::text AS name, relkind FROM pg_class
WHERE {_HERE} AND relkind IN ('r', 'v', 'S')"""
_IS_ANEW = """SELECT 1 FROM pg_attribute WHERE attrelid = to_regclass(:name)
AND attrelid <> ALL(CAST(:oids AS oid[])) AND attname = coalesce(:attribute, attname)"""


@contextmanager
def keeping_users_objects(connection: Connection, names: Collection[str]) -> Iterator[None]:
    """Put back users' own views on the relations `names`, and their grants, triggers and comments.

    New tables get the owner of the old ones, and any right that a role had on all of those.
    """
    rows = partial(_rows, connection)
    ours = [oid for (oid,) in rows(_NAMED, names=list(names))]
    replaced = [oid for (oid,) in rows(_NAMED, names=list({*names} - _ONLY_EXTENDED))]
    views = rows(_VIEWS_ON, oids=replaced, ours=ours)
    old = ours + [view.oid for view in views]
    attached, rights = rows(_ATTACHED, oids=old), rows(_RIGHTS_ON_ALL, oids=ours)
    before = {relation.name for relation in rows(_RELATIONS)}
    for view in reversed(views):
        run_text(connection, f"DROP {view.kind} {view.name}")
    (owner,), (role,) = rows(_OWNER)[0], rows("SELECT quote_ident(current_user)")[0]
    run_text(connection, f"SET LOCAL ROLE {owner}")
    with creating_privately(connection):
        yield
        run_text(connection, f"SET LOCAL ROLE {role}")
        for view in views:
            _create(connection, view)
    for _, name, kind in rows(_RELATIONS):
        for right, grantee in rights if name not in before else ():
            if kind != "S":
                run_text(connection, f"GRANT {right} ON {name} TO {grantee}")
            elif right == "INSERT":
                run_text(connection, f"GRANT USAGE ON SEQUENCE {name} TO {grantee}")
    for name, attribute, statement in attached:
        if rows(_IS_ANEW, name=name, oids=old, attribute=attribute):
            run_text(connection, statement)


def _create(connection: Connection, view: Any) -> None:
    try:
        run_text(connection, f"CREATE {view.kind} {view.name}{view.definition}")
    except DBAPIError as error:
        detail = printable(str(error.orig).partition("\n")[0])
        raise SchemaError(
            f"Your view {printable(view.name)} does not fit the new format ({detail}), "
            "so nothing was changed.",
            "Change or drop that view, then upgrade again.",
        ) from error
    run_text(connection, f"ALTER {view.kind} {view.name} OWNER TO {view.owner}")
