"""The public data sets: where each file is, what it holds, and how to know that it is right."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from learning.data.checksum import ESA_CHECKSUM, Checksum
from learning.inputs.errors import InputError
from learning.inputs.names import quoted, suggestion

MANIFEST = "recordings.csv"

OPSSAT_CHECKSUM = Checksum("md5", "5246fdc5e4630a4cecbf7fb6bc8b795e")
# The university publishes no checksums. These are what unrelated public projects recorded.
CWRU_SHA256 = {
    97: "16bf48babcf1c7ac224bc1a81cd9eafdb27e42d5cf559761907e067e8eeadf3c",
    98: "37e6612c05e65c415dcfa2ab27a3fda648a5863160fa898b884a14743044e045",
    99: "4b97e6b5361f45efb6951dc3b1aebcdb3b89cb69d0f96d6f5c297dd9f45eee75",
    100: "88a5990cb541320e91505a1d72139e1993500ffe6e292a451011667f4138ca78",
    105: "f80b0ea04fd06b372a0eaec7c056543ea37e4bb4727a5b173d2a5bacd2aa9cab",
    106: "e5cec7cdd138e6cd1deb9ed8634e5aaa9bc1bd7094ddc075bff606580eb6e883",
    107: "111ba8996a115684661a13c913bd74d8029a59294492f88aec7b03e175fdd388",
    108: "d415f0e65128bfa0b118c2051c988fb0dc6ce3e4c8aa45fdc5ad1d0967462e7d",
    109: "daddef5f784879becdf8fefbe2453f11c3cfc8d061a2a671da2f546d1bb48460",
    110: "9e2bc579af6f4e6d9d26bf63b7ed84ecba7775740d56a3737cc8f04f73c22d1a",
    111: "a2e64a397a990efb91ba55252a84796f755bda3eb097c4b47cc0730a08dab309",
    112: "1775db11999f268c6ccf04b3ee19857f90a3636f4a582f1abd9a627f991e72d4",
    118: "b00628f8dd8d1d930af77fa465d1e5cdb385fe259489053f91f3680bda7f640e",
    119: "bc72d9df7668219e004a0f711232b23ec0aed393eb9bd8f9f5483426f6b51330",
    120: "e0b7a584c49af52335ff0904a97d4afcf02d045625c582de63a7c85ce10b489c",
    121: "52f686e984ba8e9b04a047a57416271cdb322cee57ee105dce58926a24b966cb",
    122: "f392129bf3b43360b964d4e5b3479d0797d1647af8359934b0f56b9abab4739a",
    123: "a1932ec4bad2460238088ca523fdcec6498e562e91f86255863d3987d9fcd558",
    124: "88719243f1b7dbe795c108acaf67ca0115c51517ac35a3fe3460eb07917b2a9a",
    125: "2607d0c291ed9a6138aed3eed7015e133f1cf866ac5cdf2251921f08d058f362",
    130: "35a095307d0971477049b343a1b5981dde465a58fb7f233ad89b035068c1717d",
    131: "7883f7b83beadc54b2f301767f9145ce07055707182fb0278fdf0a6bb53ce3cb",
    132: "17a69ed5d2270b42532e678e35bbe2fa04a2cc413cf2bf9e88c7692de8662d18",
    133: "53f076cb0d905cf46bffaee7736abce8224ffed777deed03c0c863d762a90c71",
    135: "5a1c3ceec1f2b58af9e01051e425aa9d31dd018f58a8d31cda25bbdb1ac6dca9",
    136: "37f259eebbc92afa8bd1b445d02af14e83608a48cd7a3cf5c323515ddc2d0f24",
    137: "a81b621153e426aa32848be8157c42bcd81065a28ac7655a9a6597f3889fa3ef",
    138: "b43eeb67badeb129047ddd3658bf673815dc4bd445facb4217eb04653bb2e11d",
}
CELESTRAK_ADDRESS = "https://celestrak.org/NORAD/elements/gp.php"
UESTC_ADDRESS = (
    "https://raw.githubusercontent.com/ChangLiu2024/UESTC-Bearing-Dataset/"
    "2091a655c31b075f0388b96bb7e81f4e3099b027/Data"
)


class Recording(NamedTuple):
    """A row of the manifest."""

    file: str
    variable: str
    label: str
    condition: str
    sample_rate_hz: int


class Remote(NamedTuple):
    """A file to download."""

    name: str
    address: str
    is_good: Callable[[Path], bool]
    expected: str
    """What a good file is, for messages."""
    max_bytes: int = 200_000_000
    changes: bool = False
    """Whether the server's file changes with time, so that parts of two answers must not meet."""
    retried: bool = True
    """Whether the server may be asked again after a failure."""


class Package(NamedTuple):
    files: Sequence[Remote]
    recordings: Sequence[Recording] = ()


def find_package(name: str, group: str | None) -> Package:
    """What `fetch NAME` downloads."""
    packages: dict[str, Callable[[], Package]] = {
        "cwru": partial(_cwru, 48_000, ball=122, inner_race=109, outer_race=135),
        "cwru-12k": partial(_cwru, 12_000, ball=118, inner_race=105, outer_race=130),
        "uestc": _uestc,
        "opssat": partial(_zenodo, 15108715, "dataset.csv", OPSSAT_CHECKSUM, 10**7),
        "esa": partial(_zenodo, 15237121, "ESA-Mission1.zip", ESA_CHECKSUM, 4 * 10**9),
        "celestrak": partial(_celestrak, group),
    }
    if name not in packages:
        raise InputError(f"there is no data set {quoted(name)}; {suggestion(name, packages)}")
    if group is not None and name != "celestrak":
        raise InputError(f"{name} has no groups; leave --group out, or fetch celestrak")
    return packages[name]()


def _with_checksum(name: str, address: str, checksum: Checksum) -> Remote:
    expected = f"the published file, whose {checksum.algorithm} is {checksum.digest}"
    return Remote(name, address, checksum.matches, expected)


def _zenodo(record: int, name: str, checksum: Checksum, max_bytes: int) -> Package:
    remote = _with_checksum(name, f"https://zenodo.org/records/{record}/files/{name}", checksum)
    return Package([remote._replace(max_bytes=max_bytes)])


def _cwru(fault_rate_hz: int, **first_numbers: int) -> Package:
    """Drive-end signals with 0.007 inch faults. Each class has four files in order of load."""
    files, recordings = [], []
    for label, first in (first_numbers | {"normal": 97}).items():
        # The normal files exist only at 48 kHz, although nothing in them says so.
        rate_hz = 48_000 if label == "normal" else fault_rate_hz
        for load_hp, number in enumerate(range(first, first + 4)):
            name = f"{number}.mat"
            address = f"https://engineering.case.edu/sites/default/files/{name}"
            files.append(_with_checksum(name, address, Checksum("sha256", CWRU_SHA256[number])))
            variable = f"X{number:03}_DE_time"
            recordings.append(Recording(name, variable, label, f"{load_hp}hp", rate_hz))
    return Package(files, recordings)


def _uestc() -> Package:
    """The first of the five consecutive parts of each recording."""
    files, recordings = [], []
    for label in ("normal", "ball", "inner_race", "outer_race"):
        for rpm in (800, 1000, 1200, 1400):
            series = f"{label[0].upper()}_{rpm}"
            name = f"{series}_1.mat"
            address = f"{UESTC_ADDRESS}/{series}/{name}"
            files.append(Remote(name, address, _holds_signal, "a MAT file with the variable Data"))
            recordings.append(Recording(name, "Data", label, f"{rpm}rpm", 20_000))
    return Package(files, recordings)


def _celestrak(group: str | None) -> Package:
    # The group becomes a file's name and part of an address.
    if group is None or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", group):
        raise InputError(
            "celestrak needs a group, of letters, digits and hyphens; "
            "add for example --group iridium-NEXT"
        )
    address = f"{CELESTRAK_ADDRESS}?GROUP={group}&FORMAT=json"
    expected = "a list of element sets in JSON"
    name = f"{group.lower()}.json"
    # CelesTrak blocks addresses that retry.
    return Package([Remote(name, address, _holds_elements, expected, changes=True, retried=False)])


def _holds_signal(path: Path) -> bool:
    from scipy.io import loadmat

    try:
        return "Data" in loadmat(path, variable_names=["Data"])
    except Exception:  # SciPy has no one error for a file that is not a whole MAT file.
        return False


def _holds_elements(path: Path) -> bool:
    try:
        return "MEAN_MOTION" in json.loads(path.read_bytes())[0]
    except (ValueError, LookupError, TypeError):
        return False
