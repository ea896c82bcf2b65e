"""The server's settings. `load_settings` reads the environment and `.env`; `Settings(...)` itself reads neither."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from bot.env_file import read_env_file, read_text
from bot.errors import UserError
from bot.private_key import load_private_key

ENV_FILE = Path(".env")
PUBLIC_API = "https://api.github.com"
KEY_PATH_VARIABLE = "GITHUB_PRIVATE_KEY_PATH"
CREDENTIAL_VARIABLES = ("GITHUB_APP_ID", "GITHUB_PRIVATE_KEY", KEY_PATH_VARIABLE, "GITHUB_WEBHOOK_SECRET")
SWEEP_SECONDS_WITH_WEBHOOKS = 300
SWEEP_SECONDS_POLLING = 20

_GITHUB_FIELDS = ("app_id", "private_key", "webhook_secret", "api_url")


class ServerSettings(BaseModel):
    """What is known before the App exists. A field is set by its name in capitals; see `variable_of`."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)

    api_url: str = PUBLIC_API
    database_url: str = Field("sqlite:///backendbot.sqlite3", repr=False)
    host: str = "0.0.0.0"
    port: Annotated[int, Field(ge=0, le=65535)] = 3000
    workers: Annotated[int, Field(ge=0, le=1000)] = 16
    writes_per_minute: Annotated[int, Field(ge=1)] = 80
    writes_per_hour: Annotated[int, Field(ge=1)] = 500
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    # Off: GitHub cannot reach this server, and the sweep polls instead.
    webhooks: bool = True
    # 0 turns the sweep and redelivery off.
    sweep_seconds: Annotated[float, Field(ge=0)] | None = None

    @property
    def sweep_interval(self) -> float:
        if self.sweep_seconds is not None:
            return self.sweep_seconds
        return SWEEP_SECONDS_WITH_WEBHOOKS if self.webhooks else SWEEP_SECONDS_POLLING

    @field_validator("log_level", mode="before")
    @classmethod
    def _ignore_case(cls, value: str) -> str:
        return value.lower()

    @field_validator("api_url")
    @classmethod
    def _check_api_url(cls, value: str) -> str:
        try:
            url = urlsplit(value)
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            usable = False
        if not usable or url.query or url.fragment or "@" in url.netloc:
            raise ValueError(f"must look like {PUBLIC_API} or https://HOST/api/v3")
        if url.hostname in ("github.com", "www.github.com"):
            raise ValueError(f"names the web site: the API is at {PUBLIC_API}")
        return value.rstrip("/")

    @field_validator("database_url")
    @classmethod
    def _check_database_url(cls, value: str) -> str:
        if not value.startswith(("sqlite:///", "postgres://", "postgresql://")):
            raise ValueError("must start with sqlite:///, postgres:// or postgresql://")
        return value


class Settings(ServerSettings):
    app_id: Annotated[int, Field(gt=0)]
    private_key: SecretStr
    webhook_secret: SecretStr

    @model_validator(mode="before")
    @classmethod
    def _lock_unused_webhook(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Polling needs no webhook secret. We set a random one, so that every webhook fails its signature check."""
        polling = str(values.get("webhooks")).lower() in ("0", "off", "f", "false", "n", "no")
        if polling and not values.get("webhook_secret"):
            return {**values, "webhook_secret": secrets.token_hex(32)}
        return values

    @field_validator("private_key")
    @classmethod
    def _check_private_key(cls, value: SecretStr) -> SecretStr:
        load_private_key(value.get_secret_value())
        return value

    @field_validator("webhook_secret")
    @classmethod
    def _check_webhook_secret(cls, value: SecretStr) -> SecretStr:
        if not value.get_secret_value().strip():
            raise ValueError("is empty")
        return value


S = TypeVar("S", bound=ServerSettings)


def variable_of(field: str) -> str:
    return f"GITHUB_{field.upper()}" if field in _GITHUB_FIELDS else field.upper()


def read_variables(env_file: Path = ENV_FILE) -> dict[str, str]:
    """`.env`, overridden by the environment. An empty variable counts as unset."""
    pairs = [*read_env_file(env_file).items(), *os.environ.items()]
    return {name: value.strip() for name, value in pairs if value.strip()}


def has_credentials(variables: Mapping[str, str]) -> bool:
    """Whether any credential is set. An incomplete set is reported as an error, and does not start set-up mode."""
    return any(name in variables for name in CREDENTIAL_VARIABLES)


def load_server_settings(variables: Mapping[str, str] | None = None) -> ServerSettings:
    """For commands that need no credentials. Raises UserError."""
    return _validate(ServerSettings, read_variables() if variables is None else variables, {})


def load_settings(variables: Mapping[str, str] | None = None) -> Settings:
    """Raises UserError, naming every variable that is missing or bad and showing no value."""
    variables = read_variables() if variables is None else variables
    if KEY_PATH_VARIABLE not in variables:
        return _validate(Settings, variables, {})
    if "GITHUB_PRIVATE_KEY" in variables:
        raise UserError(f"GITHUB_PRIVATE_KEY and {KEY_PATH_VARIABLE} are both set: keep one")
    if "PRIVATE KEY" in variables[KEY_PATH_VARIABLE]:
        raise UserError(f"{KEY_PATH_VARIABLE} holds a key instead of a path: use GITHUB_PRIVATE_KEY")
    source = f"the file in {KEY_PATH_VARIABLE}"
    # Path.expanduser would raise for an unknown user.
    key = read_text(Path(os.path.expanduser(variables[KEY_PATH_VARIABLE])), source)  # noqa: PTH111
    return _validate(Settings, {**variables, "GITHUB_PRIVATE_KEY": key}, {"private_key": source})


def _validate(model: type[S], variables: Mapping[str, str], sources: Mapping[str, str]) -> S:
    values = {field: variables[variable_of(field)] for field in model.model_fields if variable_of(field) in variables}
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise UserError("; ".join(_explain(problem, sources) for problem in error.errors())) from None


def _explain(problem: ErrorDetails, sources: Mapping[str, str]) -> str:
    field = str(problem["loc"][0])
    name = sources.get(field, variable_of(field))
    if problem["type"] == "missing":
        hints = {"private_key": f" (nor is {KEY_PATH_VARIABLE})", "webhook_secret": " (WEBHOOKS=off polls without it)"}
        return f"{name} is not set{hints.get(field, '')}"
    if field == "app_id":
        return f'{name} must be the number shown as "App ID" in the App\'s settings'
    if field == "webhooks":
        return f"{name} must be on or off"
    reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{name} {reason.partition(', unable to')[0]}"
