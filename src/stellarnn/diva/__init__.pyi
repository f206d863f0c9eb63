from .extracting import extract as extract
from .forecasting import forecast as forecast
from .frames import expose as expose
from .frames import render as render
from .instrument import Instrument as Instrument
from .observations import Observations as Observations
from .observing import observe as observe
