"""The operator's settings: one TOML file, under the command line's flags."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import platformdirs
import tomli
from pydantic import AfterValidator, Field, JsonValue

from dlos.core.errors import SetupError
from dlos.core.schema import Table, parse_table

Count = Annotated[int, Field(gt=0)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Place = Annotated[Path, Field(strict=False)]


def _checked_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query or " " in url:
        raise ValueError("must be a base URL with no query, such as http://127.0.0.1:8000/v1")
    return url.rstrip("/")


Url = Annotated[str, AfterValidator(_checked_url)]


class ModelSettings(Table):
    cache: Place = Field(default_factory=lambda: platformdirs.user_cache_path("dlos") / "models")
    fast: Place | None = None
    accurate: Place | None = None
    meaning: Place | None = None
    multilingual: Place | None = None
    embedding: Place | None = None
    spacy: str | None = None
    threads: Count | None = None
    queued_pairs: Count = 8192
    cached_pairs: Annotated[int, Field(ge=0)] = 20_000
    cached_texts: Annotated[int, Field(ge=0)] = 10_000


class PluginSettings(Table):
    processes: Annotated[int, Field(gt=0, le=64)] = 1
    start_seconds: Annotated[float, Field(gt=0)] = 30
    log_output: bool = False


class LlmSettings(Table):
    provider: Literal["openai", "anthropic"] = "openai"
    model: Annotated[str, Field(min_length=1)]
    base_url: Url | None = None
    api_key_env: str | None = None
    timeout_seconds: Seconds = 30
    max_tokens: Count = 4096
    options: dict[str, JsonValue] = {}


class ProxySettings(Table):
    upstream: Url | None = None
    api_key_env: str | None = None
    timeout_seconds: Seconds = 600


class Config(Table):
    data: Place = Field(default_factory=lambda: platformdirs.user_data_path("dlos"))
    grpc: str = "127.0.0.1:50051"
    http: str = "127.0.0.1:8080"
    rules: list[Place] = []
    default_rule_set: str = "default"
    offline: bool = False
    concurrent_requests: Annotated[int, Field(gt=0, le=1000)] = 32
    concurrent_streams: Annotated[int, Field(gt=0, le=10_000)] = 256
    drain_seconds: Annotated[float, Field(ge=0)] = 25
    conversation_days: Annotated[float, Field(gt=0, le=36_500)] = 30
    models: ModelSettings = Field(default_factory=ModelSettings)
    plugins: PluginSettings = PluginSettings()
    llm: LlmSettings | None = None
    proxy: ProxySettings = ProxySettings()


def api_key_from(variable: str, setting: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key or not key.isascii() or not key.isprintable():
        # The name is not repeated, since people paste the key itself there.
        raise SetupError(f"{setting}: must name an environment variable that is set to the API key")
    return key


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise SetupError(f"{path}: is not valid TOML: {error}") from None


def load_config(path: Path | None, upstream: str | None = None, **flags: Any) -> Config:
    """Paths in the file count from the file's folder. A flag that is None leaves the file's value."""
    config = Config()
    if path:
        config = parse_table(Config, read_toml(path), str(path))
        models = config.models.model_copy(update=_anchored(config.models, path.parent))
        config = config.model_copy(update=_anchored(config, path.parent) | {"models": models})
    if upstream is not None:
        flags["proxy"] = parse_table(ProxySettings, config.proxy.model_dump() | {"upstream": upstream}, "--upstream")
    return config.model_copy(update={name: value for name, value in flags.items() if value is not None})


def _anchored(table: Table, folder: Path) -> dict[str, Any]:
    paths = {name: folder / value.expanduser() for name, value in table if isinstance(value, Path)}
    lists = {name: [folder / item.expanduser() for item in value] for name, value in table if isinstance(value, list)}
    return paths | lists
