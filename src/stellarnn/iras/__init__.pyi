from .classes import CLASSES as CLASSES
from .instrument import CHANNELS as CHANNELS
from .instrument import cohen_correction as cohen_correction
from .predictor import classify as classify
from .simulator import simulate as simulate
