"""Building blocks of the config models."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

T = TypeVar("T")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


def _as_list(value: Any) -> Any:
    if value is None:
        return ()
    return value if isinstance(value, list | tuple) else [value]


# One value is accepted wherever a list is.
Many = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
Glob = str
Regex = str
Person = str
LabelName = str
