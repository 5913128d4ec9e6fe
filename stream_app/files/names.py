"""Which column holds which field: the usual names, and `--columns` for the rest."""

import re
from collections.abc import Mapping, Sequence

from index_store.errors import GeokinError
from stream_app.files.table import Column, Layout, Name

# Names in lower case without punctuation. An earlier group wins; two columns of one group are ambiguous.
_USER_IDS = "userid uid authorid accountid ownerid memberid personid customerid deviceid useridstr"
_USER_NAMES = "username screenname userscreenname author account handle login owner person"
_SHARED = {
    "network": ["network", "socialnetwork"],
    "time": [
        "time",
        "utctime timeutc utctimestamp timestamputc datetimeutc utcdatetime createdutc utcdate",
        "timestamp datetime createdat checkintime checkinat checkedinat postedat eventtime datetaken",
        "created createdtime createtime creationtime posted posttime takenat trackedat recordedat ts epoch "
        "unixtime timestampms timems localtime",
    ],
    "date": ["date", "checkindate postdate createddate"],
    "deleted": ["deleted", "isdeleted"],
}
_PLACE = {"lat": ["lat", "latitude"], "lon": ["lon", "longitude lng long"]}
USUAL = {
    "posts": {
        "user": ["user", _USER_IDS, _USER_NAMES],
        "id": ["postid tweetid checkinid statusid photoid messageid", "idstr", "id"],
        **_PLACE,
        "text": ["text", "fulltext tweettext posttext", "tweet content message body caption"],
        "visual_words": ["visualwords"],
        **_SHARED,
    },
    "follows": {
        "follower": ["follower", "followerid", "source sourceid src from fromid fromnodeid fromuser"],
        "followee": [
            "followee",
            "followeeid followed followedid following followingid follows friend friendid",
            "target targetid dst destination to toid tonodeid touser",
        ],
        # Stands for whichever end has no name of its own.
        "user": ["user", _USER_IDS, _USER_NAMES],
        **_SHARED,
    },
    "homes": {
        "user": ["user", _USER_IDS, f"id {_USER_NAMES}"],
        **_PLACE,
        "city": ["city", "cityname homecity town hometown"],
        "region": ["region", "regioncode statecode admin1", "state province"],
        "country": ["country", "countrycode cc", "countryname homecountry"],
        "type": ["type"],
        **_SHARED,
    },
}
# Failing a usual name, one of these words in a longer one will do: venue_lat, location.lng.
_WORDS = {"lat": {"lat", "latitude"}, "lon": {"lon", "lng", "longitude"}}
_POINTS = {"geometry", "geometrycoordinates", "geom", "thegeom", "wkt"}
# A column with one of these words may hold what we did not find, so it is not passed over in silence.
_HINTS = {
    "time": {"time", "timestamp", "date", "datetime", "when"},
    "point": {"coordinates", "coords", "coord", "latlon", "latlng", "lonlat", "lnglat", "gps", "point"},
}
_LISTED = 40


def plain(name: str) -> str:
    """`Latitude (deg)` as `latitude`."""
    return re.sub(r"(?<=.)[(\[].*|[\W_]", "", name).casefold()


def chosen(kind: str, columns: Mapping[str, str]) -> dict[str, str]:
    """The part of `--columns` that is for this kind of file, with a point as its two numbers."""
    fields: dict[str, str] = {}
    for key, column in sorted(columns.items(), key=lambda item: "." in item[0]):
        only, _, field = key.rpartition(".")
        if only in ("", kind) and field in _fields(kind):
            pair = {"lon": column and f"{column}.0", "lat": column and f"{column}.1"}
            fields |= pair if field == "point" else {field: column}
    return fields


def check_fields(columns: Mapping[str, str]) -> None:
    for key in columns:
        if not any(chosen(kind, {key: ""}) for kind in USUAL):
            fields = ", ".join(dict.fromkeys(field for kind in USUAL for field in _fields(kind)))
            raise GeokinError(f"--columns: {key!r} is not a field; write FIELD=COLUMN with one of {fields}")


def known_names(kind: str, columns: Mapping[str, str]) -> set[str]:
    """The plain names that mark a row as a header."""
    usual = {name for groups in USUAL[kind].values() for group in groups for name in group.split()}
    given = {plain(re.sub(r"\.\d$", "", name)) for name in chosen(kind, columns).values()}
    return usual | _POINTS | {name for name in given if name and not name.isdigit()}


def find(names: Sequence[Name], wanted: str) -> Column | None:
    """The column that a user calls `wanted`: in any letter case, and with `.0` or `[0]` for an item."""
    wanted = re.sub(r"\[(\d+)]", r".\1", wanted).removeprefix("$.")
    for spell in (str, str.casefold):
        for name in names:
            if spell(wanted) in (spell(".".join(name)), spell(".".join(_own(name)))):
                return Column(name)
    whole, _, item = wanted.rpartition(".")
    if item in ("0", "1") and (column := find(names, f"{whole}.coordinates") or find(names, whole)):
        return Column(column.name, int(item))
    return None


def match(kind: str, names: Sequence[Name], given: Mapping[str, str]) -> Layout:
    """Where the fields are. A given column that this file lacks may be meant for another file."""
    layout = {field: column for field, wanted in given.items() if wanted and (column := find(names, wanted))}
    declined = {field for field, wanted in given.items() if not wanted}
    if "time" in declined:
        declined.add("date")
    for field, groups in USUAL[kind].items():
        if field not in layout and field not in declined and (name := _usual(field, groups, names, layout)):
            layout[field] = Column(name)

    if kind == "follows":
        user = layout.pop("user", None)
        missing = [end for end in ("follower", "followee") if end not in layout]
        if user and len(missing) == 1:
            layout[missing[0]] = user
    elif not {"lat", "lon"} & {*layout, *declined}:
        layout |= _point(names)
    if "date" in layout and "time" not in layout:
        layout["time"] = layout.pop("date")

    if missing := _missing(kind, layout):
        example = ",".join(f"{field}=COLUMN" for field in missing)
        raise GeokinError(
            f"no column for {' or '.join(missing)} among {listed(names)}; pass --columns {example}"
        )
    if kind == "posts":
        _check_hints(names, layout, declined)
    return layout


def listed(names: Sequence[Name]) -> str:
    texts = [".".join(name)[:60] for name in names[:_LISTED]]
    shown = ", ".join(text if text.isprintable() and text else repr(text) for text in texts)
    return shown + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


def _fields(kind: str) -> list[str]:
    ours = [field for field in USUAL[kind] if field != "type" and (kind, field) != ("follows", "user")]
    return ours + ["point"] * ("lat" in ours)


def _own(name: Name) -> Name:
    """A GeoJSON feature's properties are its columns."""
    return name[1:] if name[0] == "properties" and len(name) > 1 else name


def _words(name: Name) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name[-1])]


def _usual(field: str, groups: list[str], names: Sequence[Name], layout: Layout) -> Name | None:
    free = [name for name in names if Column(name) not in layout.values()]
    if any(name[0] == "properties" for name in names) and ("geometry", "coordinates") in names:
        # A feature's own id and type belong to the map layer.
        free = [name for name in free if name not in (("id",), ("type",))]
    flat = [(name, plain(name[-1])) for name in free if len(_own(name)) == 1]
    ranks = [[name for name, text in flat if text in group.split()] for group in groups]
    if field in _WORDS and not _point(names):
        ranks.append([name for name in free if _WORDS[field].intersection(_words(name))])
    for found in ranks:
        if len(found) > 1:
            raise GeokinError(
                f"{field} could be any of {listed(found)}; choose with --columns {field}=COLUMN"
            )
        if found:
            return found[0]
    return None


def _point(names: Sequence[Name]) -> dict[str, Column]:
    """A geometry, which has its longitude first by every standard, or else columns x and y."""
    by_text = {plain("".join(name)): name for name in names}
    for text in sorted(_POINTS.intersection(by_text), reverse=True):
        return {"lon": Column(by_text[text], 0), "lat": Column(by_text[text], 1)}
    if {"x", "y"} <= by_text.keys():
        return {"lon": Column(by_text["x"]), "lat": Column(by_text["y"])}
    return {}


def _missing(kind: str, layout: Layout) -> list[str]:
    needed = ["follower", "followee"] if kind == "follows" else ["user"]
    if kind != "follows":
        if {"lat", "lon"} & layout.keys() or not {"text", "visual_words", "city", "deleted"} & layout.keys():
            needed += ["lat", "lon"]
        elif "city" in layout:
            needed.append("country")
    return [field for field in needed if field not in layout]


def _check_hints(names: Sequence[Name], layout: Layout, declined: set[str]) -> None:
    used = {column.name for column in layout.values()}
    for option, field in (("time", "time"), ("point", "lat")):
        if field in layout or field in declined:
            continue
        for name in names:
            words = _words(name)
            if name not in used and "zone" not in words and _HINTS[option] & {*words, "".join(words)}:
                column = listed([name])
                how = f"time={column}" if option == "time" else f"lat={column}.0,lon={column}.1 (or 1 and 0)"
                raise GeokinError(
                    f"{column} may hold the posts' {option}; pass --columns {how}, or {option}= to do without"
                )
