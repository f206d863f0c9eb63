"""Register commands with Typer, and let them share groups of options."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer


def add_command(app: typer.Typer, name: str, command: Callable[..., None]) -> None:
    """Add `command` to `app` as `name`. Its docstring is the help text.

    A parameter of `command` that is annotated with a NamedTuple is an option group: each field of
    the tuple becomes an option, and `command` receives their values as one tuple.
    """
    app.command(name)(_expand_option_groups(command))


def _expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command` in a function whose signature has the fields of its option groups."""
    group_types = {}
    parameters = []
    for name, parameter in inspect.signature(command).parameters.items():
        if _is_named_tuple(parameter.annotation):
            group_types[name] = parameter.annotation
        else:
            parameters.append(parameter)
    for group_type in group_types.values():
        parameters += inspect.signature(group_type).parameters.values()

    @wraps(command, assigned=("__name__", "__doc__"))
    def call_with_groups(**arguments: Any) -> None:
        groups = {
            name: group_type(**{field: arguments.pop(field) for field in group_type._fields})
            for name, group_type in group_types.items()
        }
        command(**arguments, **groups)

    # Typer reads both attributes. Keyword-only parameters may have defaults in any order.
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    call_with_groups.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call_with_groups.__annotations__ = {
        parameter.name: parameter.annotation for parameter in parameters
    }
    return call_with_groups


def _is_named_tuple(annotation: object) -> bool:
    return isinstance(annotation, type) and hasattr(annotation, "_fields")
