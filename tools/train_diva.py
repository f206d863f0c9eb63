"""Rebuild a shipped DIVA model. This takes some minutes, and needs only the built-in library.

Usage: python tools/train_diva.py field|grid
"""

import sys
from pathlib import Path

from stellarnn import diva

MODEL_DIRECTORY = Path(__file__).parents[1] / "src/stellarnn/model/data"
# The field model needs less effort, since the model atmospheres limit its accuracy on real stars.
EFFORT_BY_PRIOR = {"field": 3, "grid": 8}


def main(prior: str) -> None:
    model = diva.train(prior=prior, effort=EFFORT_BY_PRIOR[prior])
    model.save(MODEL_DIRECTORY / f"diva-{prior}.fits", overwrite=True)
    print(model, model.scores)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in EFFORT_BY_PRIOR:
        sys.exit(__doc__)
    main(sys.argv[1])
