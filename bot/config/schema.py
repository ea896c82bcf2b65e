"""The config's JSON Schema, for editors."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from bot.config.model import Config

_ANNOTATIONS = ("description", "default")


class _AsPeopleWrite(GenerateJsonSchema):
    """Loosens the schema to allow one value for a list, a number for text, and an empty key."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def tuple_schema(self, schema: Any) -> dict[str, Any]:
        entries = super().tuple_schema(schema)
        return {"anyOf": [entries, entries["items"]]}

    def str_schema(self, schema: Any) -> dict[str, Any]:
        return {**super().str_schema(schema), "type": ["string", "number"]}

    def model_fields_schema(self, schema: Any) -> dict[str, Any]:
        result = super().model_fields_schema(schema)
        for name, described in result["properties"].items():
            if name not in result.get("required", ()):
                result["properties"][name] = _or_empty(described)
        return {**result, "type": "object" if "required" in result else ["object", "null"]}


def _or_empty(described: dict[str, Any]) -> dict[str, Any]:
    shape = {key: value for key, value in described.items() if key not in _ANNOTATIONS}
    options = [option for option in shape.pop("anyOf", None) or [shape] if option != {"type": "null"}]
    notes = {key: described[key] for key in _ANNOTATIONS if described.get(key) not in (None, [], {})}
    if "$ref" in described:
        return {"$ref": described["$ref"], **{key: notes[key] for key in notes.keys() - {"default"}}}
    return {**notes, "anyOf": [*options, {"type": "null"}]}


def config_schema() -> str:
    schema = Config.model_json_schema(schema_generator=_AsPeopleWrite)
    heading = {"$schema": _AsPeopleWrite.schema_dialect, "title": "backendbot config"}
    return json.dumps({**schema, **heading}, indent=2, sort_keys=True) + "\n"
