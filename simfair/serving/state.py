"""A strategy's state, taken out as plain values and put back, and its form in a JSON file."""

import base64
import io
import json
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from simfair.compiled import Callbacks
from simfair.errors import SimfairError
from simfair.strategies.base import Strategy
from simfair.strategies.slate import Setup, SlateStrategy

ARRAY = "npy.zlib.base64"


def state_of(strategy: SlateStrategy) -> dict[str, Any]:
    """Its attributes but the settings, and the arrays in its named tuples, under dotted names. Nothing is copied."""
    return {
        path: value
        for name, held in vars(strategy).items()
        if name not in strategy.settings
        and not isinstance(held, Setup | Strategy | Callbacks)
        and not callable(held)
        for path, value in _parts(name, held)
    }


def _parts(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if not hasattr(value, "_fields"):
        yield name, value
        return
    for field, part in zip(value._fields, value, strict=True):
        if isinstance(part, np.ndarray | tuple):
            yield from _parts(f"{name}.{field}", part)


def restore(strategy: SlateStrategy, state: Mapping[str, Any]) -> None:
    """Put `state` into a strategy that has just started, perhaps with more groups than it had."""
    fresh = state_of(strategy)
    for path, value in state.items():
        own: Any = fresh.get(path)
        if isinstance(own, np.random.Generator):
            own.bit_generator.state = value if isinstance(value, dict) else value.bit_generator.state
        elif _fits(value, own):
            _copy(
                value, own[(*map(slice, value.shape), ...)]
            )  # in place, since a kernel or the host may share it
        elif "." in path:
            raise SimfairError(f"{strategy.name} has no place for the saved {path}")
        else:
            setattr(strategy, path, value)


def _fits(value: Any, own: Any) -> bool:
    if not (isinstance(value, np.ndarray) and isinstance(own, np.ndarray)):
        return False
    alike = own.dtype == value.dtype or bool(own.dtype.names and value.dtype.names)
    return alike and own.ndim == value.ndim and all(np.less_equal(value.shape, own.shape))


def _copy(value: Any, place: Any) -> None:
    """Records go by their fields' names, so that a file outlives a change of layout. A new field keeps its start."""
    if value.dtype.names:
        for name in set(value.dtype.names) & set(place.dtype.names):
            place[name] = value[name]
    else:
        place[...] = value


def frozen(value: Any, name: str) -> Any:
    """A copy that `dumps` can write and `loads` will give back equal."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.copy()
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    plain = value.item() if isinstance(value, np.generic) else value
    try:
        copy = json.loads(json.dumps(plain))
    except (TypeError, ValueError):
        copy = None
    if copy != plain or type(copy) is not type(plain):
        raise SimfairError(
            f"Cannot save {name}, a {type(value).__name__}. A file holds NumPy arrays of numbers, numbers, text, "
            "and lists and dicts of the last two."
        )
    return copy


def dumps(document: Mapping[str, Any]) -> str:
    return json.dumps(document, default=_packed, indent=1) + "\n"


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_unpacked)


def _packed(array: Any) -> dict[str, str]:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return {ARRAY: base64.b64encode(zlib.compress(buffer.getvalue(), 1)).decode()}


def _unpacked(found: dict[str, Any]) -> Any:
    if ARRAY not in found:
        return found
    return np.load(io.BytesIO(zlib.decompress(base64.b64decode(found[ARRAY]))), allow_pickle=False)
