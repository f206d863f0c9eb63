from .predictor import estimate as estimate
from .predictor import model as model
from .predictor import report as report
