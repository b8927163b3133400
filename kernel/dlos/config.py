"""The operator's settings: one TOML file, under the environment, under the command line's flags."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import platformdirs
import tomli
from pydantic import AfterValidator, Field, JsonValue, PrivateAttr, model_validator

from dlos.config_variables import overridden
from dlos.core.errors import SetupError
from dlos.core.schema import Name, Table, parse_table

QUERY_SLOT = "{query}"

Count = Annotated[int, Field(gt=0)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Place = Annotated[Path, Field(strict=False)]


def _checked_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query or " " in url:
        raise ValueError("must be a base URL with no query, such as http://127.0.0.1:8000/v1")
    return url.rstrip("/")


def _checked_web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not url.isprintable():
        raise ValueError("must be a URL that starts with http:// or https://")
    return url


def _checked_address(address: str) -> str:
    if not (match := re.fullmatch(r"(?:[\w.-]+|\[[\w:.%]+\]):([0-9]{1,5})", address)) or int(match[1]) > 65535:
        raise ValueError("must be HOST:PORT, such as checker.internal:50052")
    return address


def _usual_requests() -> int:
    """joblib is slow to import, and only a large machine needs its knowledge of a container's quota."""
    if (os.cpu_count() or 1) <= 8:
        return 32
    import joblib

    return int(min(max(32, 4 * joblib.cpu_count()), 1000))


def _checked_database(url: str) -> str:
    if not url.startswith(("postgresql://", "postgres://")):
        raise ValueError("must be a URL such as postgresql://dlos@host/dlos; without one, SQLite is used")
    return url


Days = Annotated[float, Field(gt=0, le=36_500)]
Url = Annotated[str, AfterValidator(_checked_url)]
WebAddress = Annotated[str, AfterValidator(_checked_web_address)]
Address = Annotated[str, AfterValidator(_checked_address)]
Processes = Annotated[int, Field(gt=0, le=64)]
Megabytes = Annotated[int, Field(ge=64, le=2**24)]
Variable = Annotated[str, Field(pattern=r"^\w+$")]
HeaderValue = Annotated[str, Field(pattern="^([!-~][ -~]{0,199})?$")]
Argument = Annotated[str, Field(pattern="^[^\x00]*$")]


class ModelSettings(Table):
    cache: Place = Field(default_factory=lambda: platformdirs.user_cache_path("dlos") / "models")
    reader: Literal["shipped"] | Place | None = Field(default=None, union_mode="left_to_right")
    fast: Place | None = None
    accurate: Place | None = None
    meaning: Place | None = None
    multilingual: Place | None = None
    multilingual_reader: Place | None = None
    embedding: Place | None = None
    spacy: str | None = None
    threads: Count | None = None
    queued_pairs: Count = 8192
    cached_pairs: Annotated[int, Field(ge=0)] = 20_000
    cached_texts: Annotated[int, Field(ge=0)] = 10_000

    @model_validator(mode="after")
    def _says_who_reads(self) -> Self:
        if self.reader is None and (self.fast or self.accurate):
            raise ValueError(
                f"{'fast' if self.fast else 'accurate'} is an NLI model, and facts are checked by the reader. "
                'To keep yours for the other checkers, add reader = "shipped"'
            )
        return self


class PluginSource(Table):
    """With neither `command` nor `address`, the plugin is an installed entry point."""

    command: Annotated[list[Argument], Field(min_length=1)] | None = None
    env: dict[Variable, Argument] = {}
    pass_env: list[Variable] = []
    memory_mb: Megabytes | None = None
    processes: Processes | None = None
    address: Address | None = None
    ca: Place | None = None
    cert: Place | None = None
    key: Place | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        others = {"command", "env", "pass_env", "memory_mb", "processes"} if self.address else {"ca", "cert", "key"}
        if odd := others & self.model_fields_set:
            raise ValueError(f"{min(odd)} is only for a plugin {'without' if self.address else 'with'} an address")
        if bool(self.cert) != bool(self.key):
            raise ValueError("cert and key go together")
        return self


class HostSettings(Table):
    """Opens the Host service to remote plugins."""

    listen: Address
    address: Address | None = None
    cert: Place
    key: Place


class PluginSettings(Table):
    processes: Processes = 1
    start_seconds: Annotated[float, Field(gt=0)] = 30
    log_output: bool = False
    memory_mb: Megabytes = 4096
    cut_off_after: Count = 8
    sources: dict[Name, PluginSource] = {}
    host: HostSettings | None = None
    _file: Path | None = PrivateAttr(None)

    @property
    def folder(self) -> Path:
        """Where its paths count from."""
        return self._file.parent if self._file else Path()

    def read_again(self) -> "PluginSettings":
        return load_config(self._file).plugins if self._file and self._file.is_file() else self


class LlmSettings(Table):
    provider: Literal["openai", "anthropic"] = "openai"
    model: Annotated[str, Field(min_length=1)]
    base_url: Url | None = None
    api_key_env: str | None = None
    timeout_seconds: Seconds = 30
    max_tokens: Count = 4096
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    """Which of the two an OpenAI-compatible server wants. None finds out."""
    options: dict[str, JsonValue] = {}


class ProxySettings(Table):
    upstream: Url | None = None
    api_key_env: str | None = None
    timeout_seconds: Seconds = 600


_WIKIMEDIA = re.compile(
    r"(?:^|\.)(?:wiki(?:pedia|media|data|books|news|quote|source|versity|voyage|functions)|wiktionary|mediawiki)\.org\.?$"
)


class OutsideSource(Table):
    kind: Literal["mediawiki", "serpapi", "http"]
    url: WebAddress | None = None
    api_key_env: str | None = None
    tenants: Annotated[list[Name], Field(min_length=1)] | None = None
    """None is all."""
    contact: HeaderValue = ""
    results: Annotated[int, Field(gt=0, le=50)] | None = None
    timeout_seconds: Seconds = 5
    requests_per_second: Annotated[float, Field(ge=1e-4, le=10_000)] | None = None
    cache_seconds: Annotated[float, Field(ge=0)] = 3600
    method: Literal["GET", "POST"] = "POST"
    request: dict[str, JsonValue] = {"query": QUERY_SLOT, "limit": "{limit}"}
    api_key_header: Annotated[str, Field(pattern="^[A-Za-z0-9-]+$")] = "Authorization"
    api_key_prefix: HeaderValue = "Bearer "
    results_path: str = "results"
    text_path: str = "text"
    id_path: str = "id"
    title_path: str = "title"

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        own = {key for key in self.model_fields_set if key.endswith(("_path", "_header", "_prefix"))}
        if self.kind != "http" and (odd := own | (self.model_fields_set & {"method", "request"})):
            raise ValueError(f'{min(odd)} is only for kind = "http"')
        is_own = self.url and not _WIKIMEDIA.search(urlsplit(self.url).hostname or "")
        needs = {"http": "url", "serpapi": "api_key_env", "mediawiki": "kind" if is_own else "contact"}[self.kind]
        if not getattr(self, needs):
            raise ValueError(f"{needs} is required" + "; Wikipedia asks for an address or URL" * (needs == "contact"))
        if not any(f'"{slot}"' in json.dumps(self.request) for slot in (QUERY_SLOT, "{keywords}")):
            raise ValueError('request must have "{query}" or "{keywords}" as a whole value')
        return self


class KnowledgeSettings(Table):
    sources: dict[Name, OutsideSource] = {}


class AccessSettings(Table):
    keys: Literal["auto", "required", "off"] = "auto"
    """`auto` asks for a key once one has been made."""
    hosts: list[Annotated[str, Field(pattern=r"^[\w.:-]+$")]] = []


class TlsSettings(Table):
    cert: Place
    key: Place
    client_ca: Place | None = None


class RetentionSettings(Table):
    store_text: bool = True
    text_days: Days | None = None
    decision_days: Days | None = None


class TraceSettings(Table):
    endpoint: WebAddress | None = None
    sample: Annotated[float, Field(ge=0, le=1)] = 1.0


class Config(Table):
    data: Place = Field(default_factory=lambda: platformdirs.user_data_path("dlos"))
    database: Annotated[str, AfterValidator(_checked_database)] | None = Field(None, repr=False)
    masking_key: Annotated[str, Field(min_length=32)] | None = Field(None, repr=False)
    grpc: str = "127.0.0.1:50051"
    http: str = "127.0.0.1:8080"
    monitor: Address | None = None
    rules: list[Place] = []
    default_rule_set: str = "default"
    offline: bool = False
    concurrent_requests: Annotated[int, Field(gt=0, le=1000)] = Field(default_factory=_usual_requests)
    concurrent_streams: Annotated[int, Field(gt=0, le=10_000)] = 256
    workers: Annotated[int, Field(ge=0, le=64)] | None = None
    """None is by the number of cores."""
    drain_seconds: Annotated[float, Field(ge=0)] = 25
    conversation_days: Days = 30
    access: AccessSettings = AccessSettings()
    tls: TlsSettings | None = None
    retention: RetentionSettings = RetentionSettings()
    traces: TraceSettings = TraceSettings()
    models: ModelSettings = Field(default_factory=ModelSettings)
    plugins: PluginSettings = Field(default_factory=PluginSettings)
    llm: LlmSettings | None = None
    proxy: ProxySettings = ProxySettings()
    knowledge: KnowledgeSettings = KnowledgeSettings()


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
    # Python refuses a number of thousands of digits with a plain ValueError.
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path}: is not valid TOML: {error}") from None


def load_config(path: Path | None, upstream: str | None = None, **flags: Any) -> Config:
    """Paths count from the file's folder. A flag that is None leaves the value as it is."""
    document = read_toml(path) if path else {}
    merged, variables = overridden(Config, document, os.environ)
    config = parse_table(Config, merged, " with ".join(filter(None, [str(path or ""), ", ".join(variables)])))
    if path:
        config.plugins._file = path.absolute()
    folder = path.parent if path else Path()
    inner = {name: table for name in ("models", "tls") if (table := getattr(config, name))}
    tables = {name: table.model_copy(update=_anchored(table, folder)) for name, table in inner.items()}
    config = config.model_copy(update=_anchored(config, folder) | tables)
    if upstream is not None:
        flags["proxy"] = parse_table(ProxySettings, config.proxy.model_dump() | {"upstream": upstream}, "--upstream")
    return config.model_copy(update={name: value for name, value in flags.items() if value is not None})


def _anchored(table: Table, folder: Path) -> dict[str, Any]:
    paths = {name: folder / value.expanduser() for name, value in table if isinstance(value, Path)}
    lists = {name: [folder / item.expanduser() for item in value] for name, value in table if isinstance(value, list)}
    return paths | lists
