"""`Instrument`: the settings that define a slitless spectrograph."""

import difflib
import os
import tomllib
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import astropy.units as u
import numpy as np

from ..._utils.validation import check_integer
from .settings import (
    WAVELENGTH_PARSER,
    Curve,
    CurveParser,
    IntegerParser,
    IntervalParser,
    ListParser,
    NumberParser,
    OptionalParser,
    Parser,
    QuantityParser,
    TextParser,
    flatten_sections,
    serialize_value,
)

PRESET_DIRECTORY = Path(__file__).parents[1] / "data"
MIN_V_MAG = -30
MAX_V_MAG = 40
_MAX_FRAMES = 1_000_000
_MAX_ROWS = 1000
_MAX_COLUMNS = 5000
_MAX_WINDOW_PIXELS = 4096

# These settings do not change how a star is recorded, so comparisons ignore them.
_NON_PHYSICAL_SETTINGS = ("name", "frames", "v_mags")

# Fitted to Table 1 of Willemsen et al. 2003.
_DIVA_QUANTUM_EFFICIENCY = (
    ("200 nm", 0.057),
    ("250 nm", 0.114),
    ("300 nm", 0.496),
    ("350 nm", 0.878),
    ("400 nm", 0.8),
    ("500 nm", 0.9),
    ("600 nm", 0.9),
    ("700 nm", 0.85),
    ("800 nm", 0.65),
    ("900 nm", 0.35),
    ("1000 nm", 0.1),
    ("1100 nm", 0),
)


def _define_setting(default: object, parser: Parser[object]) -> Any:
    """Return a dataclass field whose value `Instrument.__post_init__` passes through `parser`."""
    return field(default=default, metadata={"parser": parser})


@dataclass(frozen=True, eq=False, kw_only=True)
class Instrument:
    """A slitless spectrograph with a photometer. The defaults describe DIVA.

    All parameters are keywords, and are available as read-only attributes. A quantity may also be
    given as a string such as ``"1.4 s"``. A curve is a list of (wavelength, value) pairs, and is
    linear between them. The manual's page on instruments says which of the defaults are from
    Willemsen et al. 2003, which are fitted and which are assumed.

    Two instruments are equal if they differ at most in ``name``, ``frames`` and ``v_mags``.

    Parameters
    ----------
    name : str, default "DIVA"
        The name in tables, plots and messages.
    frames : int, default 100
        The default number of frames in an observation.
    v_mags : sequence of float, default (11, 12, 13, 14, 15)
        The default apparent magnitudes of a forecast.
    area : ~astropy.units.Quantity, default "147.5 cm2"
        The collecting area, counting the light within ``area_rows``.
    exposure : ~astropy.units.Quantity, default "1.4 s"
        The exposure time of one frame.
    aperture, focal_length : ~astropy.units.Quantity, default "0.11 m" and "11.2 m"
        D and f. The point-spread function is sinc², with its first zero at λ f / D.
    seeing : ~astropy.units.Quantity, default "0 arcsec"
        The FWHM of a Gaussian that is convolved with the point-spread function.
    orders : sequence of int, default (1, 2, 3)
        The grating orders that reach the detector.
    origin : float, default 122
        The column of the zeroth order.
    dispersion : ~astropy.units.Quantity, default "11.6 nm"
        The wavelength step per pixel. Order m puts λ at the column origin − m λ / dispersion.
    dispersion_curve : curve, optional
        The distance from ``origin`` in pixels, in place of λ / dispersion.
    blaze : ~astropy.units.Quantity, default "750 nm"
        The blaze wavelength. The efficiency of order m is peak_efficiency × sinc²(blaze / λ − m).
    peak_efficiency : float, default 0.6
        The efficiency of the grating at the blaze wavelength.
    efficiency_curve : curve, optional
        The efficiency of a single order, in place of the blaze function.
    columns, rows : int, default 150 and 114
        The size of a frame in pixels, along and across the dispersion.
    pixel_width, pixel_height : ~astropy.units.Quantity, default "54 um" and "13.5 um"
        The size of a pixel, along and across the dispersion.
    binning : int, default 4
        The number of physical pixels in a pixel.
    quantum_efficiency : curve, default DIVA's
        The detector's efficiency. Its first and last points set the instrument's wavelength range.
    sky, dark : ~astropy.units.Quantity, default "0.04 electron / s" and "2 electron / s"
        The sky background and the dark current in a physical pixel.
    sky_brightness : float, optional
        A sky background in V magnitudes per square arcsecond, which is added to ``sky``.
    read_noise : ~astropy.units.Quantity, default "2 electron"
        The standard deviation of the read noise in a pixel of one frame.
    full_well : ~astropy.units.Quantity, optional
        The electrons that saturate a pixel in one frame. By default pixels never saturate.
    window : (int, int), default (30, 80)
        The first and last column of the extracted spectrum (the DISPI).
    extraction_rows : int, default 13
        The number of central rows that are combined into the DISPI. It must be odd.
    area_rows : int, default 13
        The number of central rows that ``area`` refers to. It must be odd.
    background_column : int, default -1
        The column, outside ``window``, from which the background is estimated.
    bands : sequence of (Quantity, Quantity), default 310-360 nm and 380-410 nm
        The wavelength limits of the square photometric bands. It may be empty.
    band_efficiency : float, default 0.6
        The throughput of the photometer, which multiplies ``quantum_efficiency``.
    band_noise : ~astropy.units.Quantity, default √600 electron
        The standard deviation of the background noise in one band of one frame.

    Raises
    ------
    ValueError, TypeError
        If a setting is invalid, or contradicts another one.
    """

    name: str = _define_setting("DIVA", TextParser())
    frames: int = _define_setting(100, IntegerParser(1, _MAX_FRAMES))
    v_mags: tuple[float, ...] = _define_setting(
        (11, 12, 13, 14, 15), ListParser(NumberParser(MIN_V_MAG, MAX_V_MAG), 1, 100)
    )

    # Telescope
    area: u.Quantity = _define_setting("147.5 cm2", QuantityParser("cm2", 1e-2, 1e8))
    exposure: u.Quantity = _define_setting("1.4 s", QuantityParser("s", 1e-4, 1e6))
    aperture: u.Quantity = _define_setting("0.11 m", QuantityParser("m", 1e-3, 100))
    focal_length: u.Quantity = _define_setting("11.2 m", QuantityParser("m", 1e-2, 1e3))
    seeing: u.Quantity = _define_setting("0 arcsec", QuantityParser("arcsec", 0, 3600))

    # Grating or prism
    orders: tuple[int, ...] = _define_setting((1, 2, 3), ListParser(IntegerParser(1, 6), 1, 6))
    origin: float = _define_setting(122.0, NumberParser(-1e5, 1e5))
    dispersion: u.Quantity = _define_setting("11.6 nm", QuantityParser("nm", 0.1, 1e3))
    dispersion_curve: Curve | None = _define_setting(None, CurveParser(-1e5, 1e5))
    blaze: u.Quantity = _define_setting("750 nm", WAVELENGTH_PARSER)
    peak_efficiency: float = _define_setting(0.6, NumberParser(1e-6, 1))
    efficiency_curve: Curve | None = _define_setting(None, CurveParser(0, 1))

    # Detector
    columns: int = _define_setting(150, IntegerParser(4, _MAX_COLUMNS))
    rows: int = _define_setting(114, IntegerParser(3, _MAX_ROWS))
    pixel_width: u.Quantity = _define_setting("54 um", QuantityParser("um", 0.1, 1e4))
    pixel_height: u.Quantity = _define_setting("13.5 um", QuantityParser("um", 0.1, 1e4))
    binning: int = _define_setting(4, IntegerParser(1, 1000))
    quantum_efficiency: Curve = _define_setting(_DIVA_QUANTUM_EFFICIENCY, CurveParser(0, 1))
    sky: u.Quantity = _define_setting("0.04 electron / s", QuantityParser("electron / s", 0, 1e8))
    sky_brightness: float | None = _define_setting(None, OptionalParser(NumberParser(0, 40)))
    dark: u.Quantity = _define_setting("2 electron / s", QuantityParser("electron / s", 0, 1e8))
    read_noise: u.Quantity = _define_setting("2 electron", QuantityParser("electron", 0, 1e4))
    full_well: u.Quantity | None = _define_setting(
        None, OptionalParser(QuantityParser("electron", 1, 1e12))
    )

    # Extraction
    window: tuple[int, int] = _define_setting(
        (30, 80), IntervalParser(IntegerParser(0, _MAX_COLUMNS))
    )
    extraction_rows: int = _define_setting(13, IntegerParser(1, _MAX_ROWS))
    area_rows: int = _define_setting(13, IntegerParser(1, _MAX_ROWS))
    background_column: int = _define_setting(-1, IntegerParser(-_MAX_COLUMNS, _MAX_COLUMNS))

    # Photometer
    bands: tuple[tuple[u.Quantity, u.Quantity], ...] = _define_setting(
        (("310 nm", "360 nm"), ("380 nm", "410 nm")),
        ListParser(IntervalParser(WAVELENGTH_PARSER), 0, 16),
    )
    band_efficiency: float = _define_setting(0.6, NumberParser(1e-6, 1))
    band_noise: u.Quantity = _define_setting(
        f"{600**0.5} electron", QuantityParser("electron", 0, 1e6)
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = setting.metadata["parser"].parse(setting.name, getattr(self, setting.name))
            object.__setattr__(self, setting.name, value)  # The dataclass is frozen.
        _check_efficiencies(self)
        _check_detector_geometry(self)
        _check_wavelength_ranges(self)

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> Self:
        """Read an instrument from a TOML file or a preset.

        Keys may be in any letter case and under any sections. Omitted settings keep DIVA's values,
        except ``name``, which defaults to the stem of the file name.

        Parameters
        ----------
        path : str or path-like
            A TOML file, or the name of a preset: ``"diva"``, ``"euclid"``, ``"roman"``,
            ``"roman-prism"``, ``"csst"``, ``"star-analyser"`` or ``"prism"``.

        Returns
        -------
        Instrument
            The instrument that the file describes.

        Raises
        ------
        FileNotFoundError
            If ``path`` is neither a file nor a preset.
        ValueError
            If the file is not valid TOML, is empty, or has an unknown key or an invalid value.
        """
        path = _resolve_toml_path(Path(path))
        try:
            settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            if not settings:
                raise ValueError("the file contains no settings")
            return cls.from_settings({"name": path.stem} | flatten_sections(settings))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path}: {error}") from None

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        """Create an instrument from a dictionary of settings.

        Parameters
        ----------
        settings : dict
            The keys and values of a TOML file, without sections.

        Returns
        -------
        Instrument
            The instrument. Omitted settings keep DIVA's values.

        Raises
        ------
        ValueError, TypeError
            If a key is unknown or a value is invalid.
        """
        valid_keys = [setting.name for setting in fields(cls)]
        for key in settings:
            if key in valid_keys:
                continue
            similar_keys = difflib.get_close_matches(key, valid_keys, n=1)
            if similar_keys:
                raise ValueError(f"unknown key {key!r}; did you mean {similar_keys[0]}?")
            raise ValueError(f"unknown key {key!r}; the keys are {', '.join(valid_keys)}")
        return cls(**settings)

    def settings(self) -> dict[str, Any]:
        """Return every setting as plain numbers, strings and tuples.

        Returns
        -------
        dict
            Keywords for `stellarnn.diva.Instrument`. They can be stored as JSON.
        """
        return {
            setting.name: serialize_value(getattr(self, setting.name)) for setting in fields(self)
        }

    def handle(
        self, wavelength: u.Quantity, flux_unit: u.UnitBase | str, output: str = "frame"
    ) -> object:
        """Create a capsule through which the C API renders spectra.

        Parameters
        ----------
        wavelength : ~astropy.units.Quantity, shape (n_samples,)
            The wavelengths of the spectra that the host program will pass.
        flux_unit : ~astropy.units.Unit or str
            The unit of their flux.
        output : {"frame", "dispi"}, default "frame"
            Whether to render whole frames, or the sum of the central rows and the bands.

        Returns
        -------
        PyCapsule
            A capsule named ``"stellarnn.instrument"``.

        Raises
        ------
        ValueError
            If ``wavelength`` does not cover the instrument, or ``flux_unit`` is not a flux
            density.
        """
        from ..simulate.handle import create_handle

        return create_handle(self, wavelength, flux_unit, output)

    def find_differences(self, other: Instrument) -> list[str]:
        """Find the settings that make another instrument record a star differently.

        Parameters
        ----------
        other : Instrument
            The instrument to compare with.

        Returns
        -------
        list of str
            The names of the settings.
        """
        other_settings = other._physical_settings
        return [
            key for key, value in self._physical_settings.items() if value != other_settings[key]
        ]

    def get_central_rows(self, row_count: int) -> slice:
        """Return the detector rows that are centred on the spectrum.

        Parameters
        ----------
        row_count : int
            The number of rows. It must be odd.

        Returns
        -------
        slice
            An index for the last axis of a frame.
        """
        centre = self.rows // 2
        half_height = row_count // 2
        return slice(centre - half_height, centre + half_height + 1)

    @property
    def pixels(self) -> slice:
        """slice: The detector columns of ``window``."""
        first_column, last_column = self.window
        return slice(first_column, last_column + 1)

    @property
    def pixel_count(self) -> int:
        """int: The number of columns in ``window``, which is the length of a DISPI."""
        first_column, last_column = self.window
        return last_column + 1 - first_column

    @property
    def wavelength_range_nm(self) -> tuple[float, float]:
        """(float, float): The first and last wavelength of ``quantum_efficiency``, in nm."""
        min_wavelength, _ = self.quantum_efficiency[0]
        max_wavelength, _ = self.quantum_efficiency[-1]
        return min_wavelength.value, max_wavelength.value

    @cached_property
    def background(self) -> float:
        """float: The electrons from sky and dark current in one pixel of one frame."""
        from .optics import compute_sky_electrons

        electrons_per_second = (self.sky + self.dark).value * self.binning
        return float(electrons_per_second * self.exposure.value + compute_sky_electrons(self))

    # Instruments are the keys of several caches, so their comparison must be fast.
    @cached_property
    def _physical_settings(self) -> dict[str, Any]:
        settings = self.settings()
        return {key: settings[key] for key in settings if key not in _NON_PHYSICAL_SETTINGS}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Instrument) and self._physical_settings == other._physical_settings

    def __hash__(self) -> int:
        return hash(tuple(self._physical_settings.values()))


# What the public functions accept as `instrument`: an object, a preset's name or a TOML file.
type InstrumentLike = Instrument | str | os.PathLike[str]


def check_instrument(instrument: InstrumentLike | None) -> Instrument:
    """Return `instrument` as an `Instrument`. None selects DIVA."""
    if instrument is None:
        return get_default_instrument()
    if isinstance(instrument, str | os.PathLike):
        return Instrument.from_toml(instrument)
    if not isinstance(instrument, Instrument):
        raise TypeError(
            f"instrument must be an Instrument, a preset or a TOML file, not {instrument!r}"
        )
    return instrument


@cache
def get_default_instrument() -> Instrument:
    """Return DIVA. It is cached, so that its settings are parsed only once."""
    return Instrument()


def check_frame_count(frames: object) -> int:
    """Return `frames`, the number of summed frames, as a validated integer."""
    return check_integer("frames", frames, 1, _MAX_FRAMES)


def _resolve_toml_path(path: Path) -> Path:
    """Return the file that `path` refers to. A user's file takes precedence over a preset."""
    preset_path = PRESET_DIRECTORY / f"{path.name.lower()}.toml"
    path = path.expanduser()
    if not path.is_file() and len(path.parts) == 1 and preset_path.exists():
        return preset_path
    if not path.exists():
        preset_names = ", ".join(sorted(file.stem for file in PRESET_DIRECTORY.glob("*.toml")))
        raise FileNotFoundError(f"{path}: no such file, nor one of the presets ({preset_names})")
    return path


def _check_efficiencies(instrument: Instrument) -> None:
    """Raise ValueError if the orders and the efficiency curves are inconsistent."""
    orders = list(instrument.orders)
    if len(set(orders)) < len(orders):
        raise ValueError(f"orders must not list an order twice, got {orders}")
    if not _has_positive_value(instrument.quantum_efficiency):
        raise ValueError("quantum_efficiency must be above 0 at some wavelength")
    if instrument.efficiency_curve is None:
        return
    if not _has_positive_value(instrument.efficiency_curve):
        raise ValueError("efficiency_curve must be above 0 at some wavelength")
    if len(orders) > 1:
        raise ValueError(
            f"efficiency_curve is for a single order, but orders is {orders}; set orders = [1]"
        )


def _has_positive_value(curve: Curve | None) -> bool:
    return curve is not None and any(value > 0 for _, value in curve)


def _check_detector_geometry(instrument: Instrument) -> None:
    """Raise ValueError if the window, the background column or the rows do not fit the frame."""
    column_count = instrument.columns
    window = list(instrument.window)
    first_column, last_column = window
    if last_column >= column_count:
        raise ValueError(f"window {window} does not fit {column_count} columns")
    if instrument.pixel_count > _MAX_WINDOW_PIXELS:
        raise ValueError(
            f"window must have at most {_MAX_WINDOW_PIXELS:,} pixels, "
            f"not {instrument.pixel_count:,}"
        )

    background_column = instrument.background_column
    if not -column_count <= background_column < column_count:
        raise ValueError(
            f"background_column must be one of the {column_count} columns, not {background_column}"
        )
    if first_column <= background_column % column_count <= last_column:
        raise ValueError(
            f"background_column must lie outside the window {window}, got {background_column}"
        )

    for name in ("extraction_rows", "area_rows"):
        row_count = getattr(instrument, name)
        if row_count % 2 == 0 or row_count > instrument.rows:
            raise ValueError(
                f"{name} must be odd and at most rows ({instrument.rows}), not {row_count}"
            )


def _check_wavelength_ranges(instrument: Instrument) -> None:
    """Raise ValueError if the bands or the dispersion curve do not suit the wavelength range."""
    min_nm, max_nm = instrument.wavelength_range_nm
    sensitive_range = f"the range of quantum_efficiency, {min_nm:g}-{max_nm:g} nm"
    for low, high in instrument.bands:
        if low.value < min_nm or high.value > max_nm:
            raise ValueError(
                f"bands must lie within {sensitive_range}, got {low.value:g}-{high.value:g} nm"
            )

    if instrument.dispersion_curve is None:
        return
    curve_nm = [wavelength.value for wavelength, _ in instrument.dispersion_curve]
    if curve_nm[0] > min_nm or curve_nm[-1] < max_nm:
        raise ValueError(
            f"dispersion_curve must span {sensitive_range}, got {curve_nm[0]:g}-{curve_nm[-1]:g} nm"
        )
    pixel_steps = np.diff([offset for _, offset in instrument.dispersion_curve])
    if not ((pixel_steps > 0).all() or (pixel_steps < 0).all()):
        raise ValueError("dispersion_curve must only rise or only fall with wavelength")
