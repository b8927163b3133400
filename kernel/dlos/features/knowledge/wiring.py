"""Registers the calls on collections, and gives the kernel its retriever."""

from dlos.api.access import REVIEW, TENANT_ADMIN
from dlos.api.registry import App, Registry
from dlos.exchange.code_versions import code_version
from dlos.features import knowledge
from dlos.features.knowledge.collections import Collections
from dlos.features.knowledge.copying import copy_all_collections
from dlos.features.knowledge.examination import examine_knowledge
from dlos.features.knowledge.retrieval import Knowledge

_VERSION = code_version(knowledge)


def register(registry: Registry) -> None:
    calls = registry.calls_of(Collections, _collections)
    calls.add("AddDocuments", "POST /v1/knowledge/add", TENANT_ADMIN, Collections.add)
    calls.add("ListCollections", "GET /v1/knowledge", REVIEW, Collections.list)
    calls.add("SearchCollection", "POST /v1/knowledge/search", REVIEW, Collections.search)
    calls.add("RemoveDocuments", "POST /v1/knowledge/remove", TENANT_ADMIN, Collections.remove)
    registry.open_retriever = Knowledge.open
    registry.examinations["knowledge"] = examine_knowledge
    registry.on_move_to_postgres.append(copy_all_collections)
    registry.on_start.append(_start)


def _collections(app: App) -> Collections:
    kernel, retriever = app.kernel, app.kernel.checkers.retriever
    assert isinstance(retriever, Knowledge)
    return Collections(retriever.library, kernel.models, kernel.checkers.scheduler, kernel.config.knowledge)


async def _start(app: App) -> None:
    app.kernel.exchanges.code["dlos.knowledge"] = _VERSION
