"""Who is in each image, from the names of its file and folders."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd

from perio_lib.data.images import read_image
from perio_lib.errors import PerioError, require_known

FIELDS = ["subject", "side", "session", "sample"]
WITH_PROTOCOL = ("biosec", "mobbio", "focs", "frgc")
SIDE = r"(?:left|right|os|od|(?-i:LE|RE)|l|r)(?:[ _-]?eyes?)?"  # Le is also a surname.
DATE = r"\d{4}\D?[01]\d\D?[0-3]\d"
PART = "train(?:ing)?|test|val|gallery|probes?|enroll?"
LIGHT = "nir|vis|visible|rgb|indoors?|outdoors?"
SESSION = rf"(?:sess(?:ion|ao)?|visit|day)[ _-]?\d+|{DATE}|{PART}|{LIGHT}"
PERSON = r"(?:p|sub|subj|subject|person|patient|participant|user|id)[ _-]?\d+"
PLAIN = r"(?:[^/ _-]+|[^\d/ _-]+(?:[ _-]+[^\d/ _-]+)+?)"
"""A person in a file's name: one word, or several with no digit."""
WHO = rf"<subject {PLAIN}|[^\d/]+[ _-]\d+>(?:[ _-]+<session {SESSION}|s\d+>)?[ _-]+"
ADVICE = (
    "Arrange the images as <person>/<left or right>/<image>, list them in a manifest, "
    r"or give a --pattern such as '(?P<subject>\d+)_(?P<side>[LR])'."
)


@dataclass(frozen=True)
class Layout:
    """A database's names, as a regular expression for the end of a path without its extension.

    <subject \\d+> is short for the group (?P<subject>\\d+). Without that group, folders say who is who.
    If anyone might choose such names, `size` (width, height) tells the database from other people's images.
    """

    name: str
    names: str
    credit: str = ""
    size: tuple[int, int] | None = None

    def parse(self, paths: Sequence[str]) -> pd.DataFrame:
        """A row for each path that fits."""
        names = re.sub(r"<(\w+) ([^>]+)>", r"(?P<\1>\2)", self.names)
        table = by_pattern(paths, rf"(?i)(?:^|/)(?:{names})(?:\.[^./]+)?$")
        if self.name == "ubiris-v2":  # classes 2k-1 and 2k are one person's eyes
            table["side"] = ["right" if int(eye) % 2 else "left" for eye in table["subject"]]
            table["subject"] = [str((int(eye) + 1) // 2) for eye in table["subject"]]
        if self.name == "mmu2":
            table["side"] = table["side"].map({"01": "right", "02": "left"})
        return table.assign(side=table["side"].map(side_of))


LONDON_CREDIT = "Face Research Lab London Set: DeBruine and Jones 2017, CC BY 4.0."
LAYOUTS = [
    Layout("biosec", r"u<subject \d{4}>s<session \d{4}>_ir_<side [lr]>_<sample \d{4}>", "BioSec baseline."),
    Layout("frgc", r"<subject \d{5}>d<sample \d+>", "FRGC 2.0: NIST and the University of Notre Dame."),
    Layout("casia-v4", r"s<subject [125]\d{3}><side [lr]><sample \d\d>", "CASIA-IrisV4: CASIA."),
    Layout("ubiris-v2", r"c<subject \d+>_s<session \d>_i<sample \d+>", "UBIRIS.v2: Proença et al. 2010."),
    Layout("london", r"<session neutral|smiling>_front/<subject \d{3}>_0[38]", LONDON_CREDIT),
    Layout("mobbio", r"<subject \d{3}>_<side [lr]><sample \d+>", "MobBIO: Sequeira et al.", (240, 200)),
    Layout("focs", r"<subject \d{5}>[^/.]*<side [lr]>[^/.]?", "FOCS: NIST.", (750, 600)),
    Layout("casia-v1", r"<subject \d{3}>_<session [12]>_<sample \d>", "CASIA-IrisV1: CASIA.", (320, 280)),
    Layout("mmu2", r"<subject \d{2,3}><side 0[12]><sample 0[1-5]>", "Multimedia University.", (320, 238)),
    Layout("mmu1", r"\d\d?/(left/[a-z]+l|right/[a-z]+r)[1-5]", "Multimedia University.", (320, 240)),
    Layout("iitd", r"\d{3}/(0\d|10)_[lr]", "IIT Delhi Iris Database.", (320, 240)),
    Layout("", rf"<subject \d{{5}}(?=[a-z])|{PLAIN}(?=[ _-])>[a-z _-]<sample \d+>[ _-]?<side {SIDE}>"),
    Layout("", rf"{WHO}<side {SIDE}>[ _-]*<sample (?:img|image|frame|sample)?[\d ()_-]*>"),
    Layout("", r"<subject [a-z]+(?=.\d\b)|[a-z]*\d+><side [lr]><sample \d+>"),
]


def side_of(word: str) -> str:
    """The side that a word names: "left", "right", "unknown", or "" if it is no such word."""
    word = word.strip().lower()
    if re.fullmatch(SIDE, word.upper(), re.IGNORECASE):  # Where a side is expected, le is one.
        return "left" if word.startswith(("l", "os")) else "right"
    return "unknown" if word in ("", "unknown", "?", "-", "na", "n/a", "both") else ""


def in_order(table: pd.DataFrame) -> pd.DataFrame:
    """Rows by subject, side, session and sample, with 2 before 10. Ties keep their order."""

    def ranks(column: pd.Series) -> pd.Series:
        padded = {word: re.sub(r"\d+", lambda n: n[0].zfill(20), word.lower()) for word in column.unique()}
        words = sorted(padded, key=lambda word: (padded[word], word))
        return column.map({word: rank for rank, word in enumerate(words)})

    return table.sort_values(FIELDS, key=ranks, kind="stable")


def by_pattern(paths: Sequence[str], pattern: str) -> pd.DataFrame:
    """A row of `FIELDS` for each path in which a regular expression is found."""
    try:
        search = re.compile(pattern)
    except re.error as error:
        raise PerioError(f"The pattern '{pattern}' is not a regular expression: {error}.") from None
    for group in search.groupindex:
        require_known("group", group, FIELDS)
    rows = [{"path": path, **found.groupdict("")} for path in paths if (found := search.search(path))]
    return pd.DataFrame(rows, columns=["path", *FIELDS], dtype=object).fillna("").astype(str)


def _is_session(name: str) -> bool:
    return bool(re.fullmatch(SESSION, name.lower()))


def by_folders(paths: Sequence[str]) -> pd.DataFrame:
    """Read <person>/[<session>/][<side>/]<image>, below any shared folders. `subject` may come out empty."""
    rows = []
    for path in paths:
        *folders, name = path.split("/")
        sides = [folder for folder in folders if re.fullmatch(SIDE, folder, re.IGNORECASE)][-1:]
        if sides:
            folders.remove(sides[0])
        rows.append((path, folders, "".join(sides), PurePosixPath(name).stem))
    table = pd.DataFrame(rows, columns=["path", "folders", "side", "sample"])
    nests = list(table.pop("folders"))
    while len({nest[0] for nest in nests if nest}) == 1 and max(map(len, nests)) > 1:
        nests = [nest[1:] for nest in nests]
    tops = {nest[0] for nest in nests if nest}
    if sum(map(_is_session, tops)) >= len(tops) / 2:  # Not if just one person is called Val.
        nests = [sorted(nest, key=_is_session) for nest in nests]
    table["subject"], table["session"] = ["".join(n[:1]) for n in nests], ["/".join(n[1:]) for n in nests]
    in_folder = table["subject"].str.extract(rf"(?i)^(.+?)(?:[ _-]|(?<=\d))({SIDE})$")
    in_name = table["sample"].str.extract(rf"(?i).*(?<![^\W\d_])({SIDE})(?![^\W\d_])")[0]
    if (table["side"] == "").all() and in_folder[1].notna().all():
        table["subject"], table["side"] = in_folder[0], in_folder[1]
    elif in_name[table["side"] == ""].notna().mean() > 0.5:
        table["side"] = table["side"].where(table["side"] != "", in_name.fillna(""))
    return table.assign(side=table["side"].map(side_of))


def identify(paths: Sequence[str], root: Path | None = None) -> tuple[pd.DataFrame, Layout | None]:
    """A row for each path whose owner can be told, and the database if it is a known one.

    `root` is the folder that the paths start from, if the images are at hand.
    """
    plain = by_folders(paths)
    no_people = plain["subject"][~plain["subject"].str.lower().str.fullmatch(f"|{SESSION}")].nunique() < 2
    fits = {layout: table for layout in LAYOUTS if len(table := layout.parse(paths)) >= len(paths) / 10}
    known = [layout for layout, table in fits.items() if _is_database(layout, list(table["path"]), root)]
    if len(known) > 1 and all(len(table) < 0.9 * len(paths) for table in fits.values()):
        raise PerioError(f"There are several databases here: {', '.join(k.name for k in known)}. Give one.")
    for layout in sorted(fits, key=lambda layout: layout not in known):
        table, database = fits[layout], layout if layout in known else None
        if len(table) <= len(paths) * (0.5 if not database else 0.3 if layout.size else 0):
            continue
        if "subject" not in layout.names and database:  # a misnamed image still belongs to its folder
            homes = {path.rpartition("/")[0] for path in table["path"]}
            return _people(by_folders([path for path in paths if path.rpartition("/")[0] in homes])), database
        if "subject" not in layout.names:
            break
        folders = plain.set_index("path").loc[table["path"]].reset_index()
        table["side"] = table["side"].where(table["side"] != "unknown", folders["side"])
        pairs = len(set(zip(table["subject"], folders["subject"], strict=True)))
        folders_agree = no_people or pairs == table["subject"].nunique() == folders["subject"].nunique()
        if database and (folders_agree or not layout.size or not table.duplicated(FIELDS).any()):
            return table, database
        if layout.name != "focs" and (no_people or (folders_agree and layout.name)):
            return _whole_names(table), None
    return _people(plain), None


def eyes_by_name(files: Sequence[str]) -> dict[str, str]:
    """The eye, as <subject>/<side>, behind another system's files, such as codes/S1001L01_code.bmp."""
    ending = re.compile(rf"(?:[._-](?!{SIDE}(?![a-z]))[a-z]{{2,}}\d?(?=[._-]|$))+$", re.IGNORECASE)
    paths = {file: ending.sub("", file.replace("\\", "/")) + ".png" for file in files}
    table = identify(sorted(set(paths.values())))[0]
    eyes = dict(zip(table["path"], table["subject"] + "/" + table["side"], strict=True))
    if unknown := [file for file in files if paths[file] not in eyes]:
        raise PerioError(f"Cannot tell whose eye '{unknown[0]}' is. Name files as <person>/<side>/<file>.")
    return {file: eyes[path] for file, path in paths.items()}


def _is_database(layout: Layout, paths: list[str], root: Path | None) -> bool:
    """Whether files that fit a database's names are that database."""
    size = None
    for path in paths[:5] if root and layout.name else ():
        with suppress(PerioError):
            size = size or read_image(Path(root or "", path)).shape[::-1]
    if not layout.size:  # Notre Dame's iris images have FRGC's names, but are 640x480
        return bool(layout.name) and (layout.name, size) != ("frgc", (640, 480))
    return size == layout.size or layout.name in f"{root.name if root else ''}/{paths[0]}".lower()


def _whole_names(table: pd.DataFrame) -> pd.DataFrame:
    """Refuses ann_glasses beside ann or ann_plain, which would pass for two people, and nir_1 by vis_1."""
    names = table["subject"].str.lower().drop_duplicates()
    firsts = names.str.extract(r"([^ _-]*)")[0].nunique()
    in_groups = names.str.fullmatch(r"\D+\d+" if firsts <= 2 else r"[a-z]\D\d+").all()  # As in control_1.
    longer = names.str.extract(r"(.*)[ _-]")[0].isin(names) | names.str.fullmatch(rf"(?:{LIGHT})\D?\d+")
    if longer.any() or (firsts < 0.6 * len(names) and not in_groups):
        raise PerioError(f"In {table['path'].iloc[0]}, it is unclear which part is the person. {ADVICE}")
    return table


def _people(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a person. Refuses <group>/<person>/, which would pass for <person>/<session>/."""
    table = table[table["subject"] != ""]
    inner = table[~table["session"].str.lower().str.fullmatch(rf"|(?:{SESSION})(?:/.*)?")]
    inner = inner.drop_duplicates(["subject", "session"])
    most = 1 if inner["session"].str.fullmatch(PERSON, case=False).any() else 10  # Sessions to a person.
    many = inner["session"].nunique() > most * inner["subject"].nunique()
    if inner["subject"].duplicated().any() and (inner["session"].is_unique or many):
        raise PerioError(f"In {inner['path'].iloc[0]}, it is unclear which folder is the person. {ADVICE}")
    return table
