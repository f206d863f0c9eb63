"""The training pipeline of all workflows, and the recipe for a user's labelled spectra.

A workflow fills in a `recipe.Recipe` and passes it to `pipeline.fit`.
"""
