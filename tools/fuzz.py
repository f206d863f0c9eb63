"""Mutate valid files at random, and report any outcome other than a result or a ValueError.

Usage: python tools/fuzz.py model|text|coefficients|basel|instrument|fits SECONDS

The input of each distinct finding is saved in build/fuzz. The exit status is 1 if there are any.
"""

import json
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import astropy.units as u
import numpy as np
from astropy.io import fits

import stellarnn as snn
from stellarnn import diva, iras
from stellarnn.model.serialization.model_file import compute_checksum

ROOT = Path(__file__).parents[1]
FINDINGS_DIRECTORY = ROOT / "build/fuzz"
MAX_SECONDS_PER_CASE = 5

# What is inserted into a file, a model's JSON description, and an instrument's settings.
SPECIAL_CHARACTERS = list("\",;\t|#\n\r ()[]'=.-e\0µ")
TOKENS = [*SPECIAL_CHARACTERS, "nan", "1e999", "9" * 30, "0", "-1", "flux", "name", ""]
JSON_SCALARS = [None, -1, 0, 1, 2**40, 1e308, float("nan"), "", "x", True]
JSON_VALUES = [*JSON_SCALARS, [], [0], {}, {"array": "DESCRIPTION"}]
SETTING_VALUES = [b"0", b"1", b"-1", b"3", b"999", b"1e9", b"0.001"]

SPECTRA = snn.Spectra(
    np.linspace(400, 800, 12) * u.nm, np.ones((3, 12)) * u.Jy, error=0.1 * u.Jy, mask=np.eye(3, 12)
)


class Seed(NamedTuple):
    """A valid file to mutate."""

    file_name: str
    content: bytes


class Target(NamedTuple):
    """A kind of file to fuzz."""

    make_seeds: Callable[[Path], list[Seed]]  # receives a temporary directory
    run_case: Callable[[Path, bytes], None]  # writes a mutation of the bytes to the path; reads it


def mutate_bytes(content: bytes) -> bytes:
    """Return `content` with a few random insertions or replacements."""
    is_fits = content.startswith(b"SIMPLE")
    for _ in range(random.choice([1, 1, 2, 5])):
        offset = int(len(content) * random.random() ** 2)  # favours the header
        duplicate = content[offset : offset + 40]
        insertion = random.choice([random.choice(TOKENS).encode(), random.randbytes(1), duplicate])
        # A FITS file keeps its length, since misaligned blocks would be rejected immediately.
        deleted_count = len(insertion) if is_fits else random.choice([0, 1, 9])
        content = content[:offset] + insertion + content[offset + deleted_count :]
    return content


def mutate_json(node: object) -> object:
    """Replace `node`, or one of its descendants in place, by a random value."""
    if not isinstance(node, dict | list) or not node or random.random() < 0.1:
        return random.choice(JSON_VALUES)
    key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
    node[key] = mutate_json(node[key])
    return node


def mutate_model_file(path: Path) -> None:
    """Change the description or an array in the model file `path`.

    The checksum is updated, so that the change reaches the validation behind it.
    """
    with fits.open(path, memmap=False) as hdus:
        primary_hdu, description_hdu, *array_hdus = hdus
        if random.random() < 0.7:
            description = mutate_json(json.loads(description_hdu.data.tobytes()))
            description_hdu.data = np.frombuffer(json.dumps(description).encode(), np.uint8).copy()
        else:
            array_hdu = random.choice(array_hdus)
            data = array_hdu.data
            variants = [data[1:], data.T, data * 0, -data, data + 1, data.astype("i2")]
            array_hdu.data = random.choice(variants).copy()
        primary_hdu.header["SHA256"] = compute_checksum({hdu.name: hdu.data for hdu in hdus[1:]})
        hdus.writeto(path, overwrite=True)


def run_model_case(path: Path, content: bytes) -> None:
    if random.random() < 0.2:
        path.write_bytes(mutate_bytes(content))
    else:
        path.write_bytes(content)
        mutate_model_file(path)
    snn.load(path).predict(SPECTRA)


def run_spectra_case(path: Path, content: bytes) -> None:
    path.write_bytes(mutate_bytes(content))
    units = random.choice([{}, {"wavelength_unit": "nm", "flux_unit": "Jy"}])
    list(snn.iter_read(path, **units))


def run_instrument_case(path: Path, content: bytes) -> None:
    number = random.choice(list(re.finditer(rb"\d[\d.]*", content)))
    new_value = random.choice(SETTING_VALUES)
    with_new_value = content[: number.start()] + new_value + content[number.end() :]
    path.write_bytes(random.choice([with_new_value, mutate_bytes(content)]))
    observations = diva.observe(snn.library()[5000], instrument=diva.Instrument.from_toml(path))
    assert not np.isinf(observations.dispi).any()  # NaN is valid: it marks a saturated pixel


def write_spectra_seed(directory: Path, file_name: str) -> Seed:
    SPECTRA.write(directory / file_name)
    return Seed(file_name, (directory / file_name).read_bytes())


def make_model_seeds(directory: Path) -> list[Seed]:
    return [Seed("a.fits", (ROOT / "tests/fixtures/format-1/regressor.fits").read_bytes())]


def make_instrument_seeds(directory: Path) -> list[Seed]:
    preset_paths = (ROOT / "src/stellarnn/diva/data").glob("*.toml")
    return [Seed("a.toml", path.read_bytes()) for path in preset_paths]


def make_coefficient_seeds(directory: Path) -> list[Seed]:
    """Return a Gaia XP_CONTINUOUS table, with a row for each style of brackets."""
    lengths = {"coefficients": 55, "coefficient_errors": 55, "coefficient_correlations": 1485}
    cells = {
        f"{band}_{name}": ",".join(["1.25e-2"] * length)
        for band in ("bp", "rp")
        for name, length in lengths.items()
    }
    rows = [
        ["source_id", *cells],
        ["1", *(f'"[{cell}]"' for cell in cells.values())],
        ["2", *(f'"({cell})"' for cell in cells.values())],
    ]
    return [Seed("a.csv", "".join(",".join(row) + "\n" for row in rows).encode())]


def make_basel_seeds(directory: Path) -> list[Seed]:
    wavelengths = [str(nm) for nm in range(1, 1222)]
    fluxes = ["0.1819E-17"] * len(wavelengths)
    return [Seed("a_p00.cor", " ".join([*wavelengths, "1 5000 4.5 0 2 0", *fluxes]).encode())]


def make_fits_seeds(directory: Path) -> list[Seed]:
    """Return a FITS table and a FITS image."""
    image_path = directory / "image.fits"
    cards = {"CRVAL1": 4, "CRPIX1": 1, "CDELT1": 1, "CUNIT1": "nm", "BUNIT": "Jy"}
    fits.writeto(image_path, np.ones(9), fits.Header(cards))
    return [write_spectra_seed(directory, "a.fits"), Seed("a.fits", image_path.read_bytes())]


def make_text_seeds(directory: Path) -> list[Seed]:
    """Return the text files that `Spectra.write` writes, and three other layouts."""
    wide_table = "Title\nname;teff;400,5;500\n00042;5000,5;1,25;2\nHD 1;6000;4;5,5\n"
    gaia_table = 'source_id,flux\n1,"(' + "1.5, " * 342 + '2)"\n'
    calgary_rows = "".join(f"{microns} 1e-11\n" for microns in iras.CHANNELS.value)
    texts = [wide_table, gaia_table, "IRAS Source: 1\n" + calgary_rows]
    seeds = [write_spectra_seed(directory, name) for name in ("a.csv", "a.txt", "a.tbl", "a.ecsv")]
    return seeds + [Seed("a.csv", text.encode()) for text in texts]


TARGETS = {
    "model": Target(make_model_seeds, run_model_case),
    "text": Target(make_text_seeds, run_spectra_case),
    "coefficients": Target(make_coefficient_seeds, run_spectra_case),
    "basel": Target(make_basel_seeds, run_spectra_case),
    "instrument": Target(make_instrument_seeds, run_instrument_case),
    "fits": Target(make_fits_seeds, run_spectra_case),
}


def detect_failure(target: Target, path: Path, content: bytes) -> str | None:
    """Run one case of `target`, and return a description of its failure, or None."""
    start_time = time.monotonic()
    failure = None
    try:
        target.run_case(path, content)
    except ValueError:
        pass  # the expected outcome for an invalid file
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        failure = f"{type(error).__name__} in {Path(frame.filename).name}:{frame.lineno}"
    if time.monotonic() - start_time > MAX_SECONDS_PER_CASE:
        return "slow"
    return failure


def fuzz_target(kind: str, duration_seconds: float) -> int:
    """Fuzz `TARGETS[kind]` for `duration_seconds`, and return the number of distinct failures."""
    target = TARGETS[kind]
    failures = set()
    case_count = 0
    with tempfile.TemporaryDirectory() as directory:
        seeds = target.make_seeds(Path(directory))
        deadline = time.monotonic() + duration_seconds
        while time.monotonic() < deadline:
            seed = random.choice(seeds)
            path = Path(directory) / seed.file_name
            failure = detect_failure(target, path, seed.content)
            case_count += 1
            if failure and failure not in failures:
                failures.add(failure)
                FINDINGS_DIRECTORY.mkdir(parents=True, exist_ok=True)
                saved_path = path.copy(FINDINGS_DIRECTORY / f"{kind}-{len(failures)}{path.suffix}")
                print(failure, saved_path, flush=True)
    print(f"{kind}: {case_count:,} files, {len(failures)} findings")
    return len(failures)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in TARGETS:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    failure_count = fuzz_target(sys.argv[1], float(sys.argv[2]))
    sys.exit(1 if failure_count else 0)
