"""A control for each declared parameter."""

import ast
from collections.abc import Callable, Iterable
from typing import Any, get_origin

import ipywidgets as w

from parsimon.declarations import Parameter
from parsimon_widgets.parts import on_change, styled, tag

MOST_SLIDER_STEPS = 100


def form(declared: Iterable[Parameter], values: dict[str, Any], changed: Callable[[], None]) -> Any:
    """Edits `values` in place. A parameter at its default is left out of them."""
    lines = [_line(parameter, values, changed) for parameter in declared]
    return styled(w.VBox(lines), "form")


def _line(parameter: Parameter, values: dict[str, Any], changed: Callable[[], None]) -> Any:
    control, read = _control(parameter, values.get(parameter.name, parameter.default))

    def store() -> None:
        values[parameter.name] = read(control.value)
        if values[parameter.name] in (parameter.default, None):
            del values[parameter.name]
        changed()

    control.tooltip = f"{parameter.name}: {parameter.allowed}"
    name, meaning = tag("code", parameter.name), tag("span", parameter.help, "pm-hint")
    cells = [w.HTML(name), on_change(control, store), w.HTML(meaning)]
    return styled(w.Box(cells), "line", f"parameter-{parameter.name}")


def _control(parameter: Parameter, value: Any) -> tuple[Any, Callable[[Any], Any]]:
    """The widget, and how its value is read. The declaration validates it later."""
    if choices := parameter.choices or (True, False) * (parameter.type is bool):
        if parameter.type is bool and not (parameter.optional or parameter.required):
            return w.Checkbox(value, indent=False), bool
        options = [("", None)] * (parameter.default is None) + [(str(c), c) for c in choices]
        return w.Dropdown(options=options, value=value), lambda chosen: chosen
    if slider := _slider(parameter, value):
        return slider, lambda number: round(number, 12)
    if get_origin(parameter.type) is list and not parameter.default:
        return w.TagsInput(value=list(map(str, value or ()))), list
    is_text = parameter.type is str
    text = "" if value is None else value if is_text else repr(value)
    field = w.Text(text, placeholder=parameter.allowed, continuous_update=False)
    return field, lambda typed: (typed if is_text else _literal(typed)) if typed.strip() else None


def _slider(parameter: Parameter, value: Any) -> Any:
    """For a number between two bounds, if steps of a hundredth can tell its values apart."""
    bounds, whole = parameter.bounds, parameter.type is int
    low, high = bounds.get("ge", bounds.get("gt")), bounds.get("le", bounds.get("lt"))
    if parameter.optional or not isinstance(value, int | float) or low is None or high is None:
        return None
    step = 1 if whole else (high - low) / MOST_SLIDER_STEPS
    low, high = low + step * ("gt" in bounds), high - step * ("lt" in bounds)
    if not low <= value <= high or (whole and high - low > MOST_SLIDER_STEPS) or 0 < value < step:
        return None
    limits = {"min": low, "max": high, "step": step, "continuous_update": False}
    return (
        w.IntSlider(value, **limits)
        if whole
        else w.FloatSlider(value, readout_format=".3g", **limits)
    )


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text.strip())
    except ValueError, SyntaxError:
        return text
