"""A log too long to hold: the engine sums over all of it, and a sample of its users serves the models."""

from simfair.data.headers import NOBODY, Column
from simfair.data.notes import Notes, counted
from simfair.data.reading.sheet import Sheet

LONG, SAMPLE = 25_000_000, 4_000_000  # a log longer than the first is cut to about the second, in rows
BOT_SHARE, BOT_TIMES = 0.002, 8  # a bot has this share of the rows, and this many times those of a busy user
UNITS, FEWEST = ("user", "session", "request"), 100  # what is drawn whole, unless there are fewer of them
UNSUMMED = (*UNITS, "time", "where", "event")  # how those keys start
KEPT = {  # of the cells that one sum joins
    "time": "min(time)",
    "rating": "min(rating)",
    "value": "coalesce(avg(try_cast(value AS DOUBLE))::VARCHAR, min(value)::VARCHAR)",
}


def sample_and_sums(
    sheet: Sheet, threshold: float | None, daily: bool, notes: Notes
) -> tuple[Sheet, Sheet | None]:
    """The sample, and a sheet with `rows` for each distinct item, position and so on. A short log stays whole."""
    if sheet.rows <= LONG / 100 or (rows := sheet.one("SELECT count(*)")) <= LONG:
        return sheet, None
    nobody = sheet.engine.bind(NOBODY)
    known = {key: f"NOT list_contains({nobody}, {key}::VARCHAR)" for key in UNITS if key in sheet.headers}
    sizes = sheet.then(f"SELECT * LIMIT {SAMPLE}").one
    units = [key for key in known if sizes(f"SELECT count(DISTINCT {key})") >= FEWEST]
    if "user" in known:
        sheet = _without_bots(sheet, known["user"], rows, notes)
    notes.count(
        "rows_summed",
        rows,
        f"Exposure and clicks are summed over all {rows:,} rows. The model and the intervals use "
        f"{SAMPLE / rows:.1%} of the {[*units, 'row'][0]}s, drawn at random.",
    )
    unit = "".join(f"if({known[key]}, hash({key}), NULL), " for key in units)
    sample = sheet.then(f"SELECT * WHERE coalesce({unit} hash(record)) / 2 ** 64 < {SAMPLE / rows}")
    keys = [key for key in sheet.headers if not key.startswith(UNSUMMED) or (daily and key == "time")]
    clicked = f"try_cast(rating AS DOUBLE) >= {sheet.engine.bind(threshold)}"
    coarse = {
        "time": _day(sheet) if "time" in keys else "",
        "rating": f"coalesce(({clicked})::VARCHAR, rating::VARCHAR)",
        "value": "if(isfinite(try_cast(value AS DOUBLE)), '', value::VARCHAR)",
    }
    cells = ", ".join(f'{KEPT[key]} AS "{key}"' if key in KEPT else f'"{key}"' for key in keys)
    by = ", ".join(coarse.get(key, f'"{key}"') for key in keys)
    sums = sheet.then(f"SELECT {cells}, count(*) AS rows GROUP BY {by} ORDER BY ALL").stored()
    sums.columns = sheet.columns | {"rows": Column("rows", "number")}
    sums.headers = {key: sheet.headers[key] for key in keys} | {"rows": "rows"}
    return sample.stored(), sums


def _day(sheet: Sheet) -> str:
    """Any key that never joins two days will do, as each sum keeps a real time to be read like the others."""
    found = sheet.then("SELECT * LIMIT 10000").one("SELECT max(try_cast(time AS DOUBLE))")
    if found is None:
        return r"""coalesce((epoch_us(try_cast(time AS TIMESTAMPTZ)) // 86400000000)::VARCHAR,
            regexp_replace(time::VARCHAR, ':\d\d:\d\d', ''))"""
    digits = f"{found:.0f}"  # of a date such as 20240301120000, or of an epoch number in any unit
    epoch = digits < "199" and found >= 1e8
    step = 86_400 * 1000 ** ((len(digits) - 9) // 3) if epoch else 10 ** max(len(digits) - 8, 0)
    return f"floor(try_cast(time AS DOUBLE) / {step})"


def _without_bots(sheet: Sheet, known: str, rows: int, notes: Notes) -> Sheet:
    """A sum cannot thin one user's rows, as the audit does in a log that it holds."""
    least = f"greatest({BOT_SHARE * rows}, {BOT_TIMES} * quantile_disc(n, 0.9))"
    heavy = f"list((n, user::VARCHAR) ORDER BY n DESC, user) FILTER (n > {BOT_SHARE * rows})"
    counts = sheet.then("SELECT user, count(*) AS n GROUP BY user")
    found = counts.one(f"SELECT [x[2] FOR x IN {heavy} IF x[1] > {least}] WHERE {known}")
    if not found:
        return sheet
    who = f"{counted(len(found), 'user')} with far more rows than others: {', '.join(found[:5])}"
    notes.count("users_left_out", len(found), f"Left out {who}.")
    return sheet.then(
        f"SELECT * WHERE user IS NULL OR NOT list_contains({sheet.engine.bind(found)}, user::VARCHAR)"
    )
