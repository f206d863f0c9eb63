"""Run a grid search over a pipeline that ends in an ensemble of networks."""

import numpy as np
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import stellarnn as snn
from stellarnn import diva

stars = snn.library()[::3]
X = diva.observe(stars, v_mag=12).dispi
y = np.log10(stars.meta["teff"].value)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

pipeline = make_pipeline(Normalizer("l1"), snn.Regressor())
search = GridSearchCV(pipeline, {"regressor__hidden": [(16,), (48, 48)]}, cv=3, n_jobs=2)
search.fit(X_train, y_train)
mean, std = search.best_estimator_.predict(X_test, return_std=True)
relative_error = np.log(10) * np.abs(mean - y_test).mean()
print(search.best_params_, f"Teff error {relative_error:.1%} (simulated)")
