"""Holds what rule sets ask of a plugin against its manifest."""

from collections.abc import Iterable, Mapping

import structlog
from google.protobuf.json_format import MessageToDict

from dlos.core.errors import SetupError
from dlos.core.rule_set import RuleSet
from dlos.core.schema import suggestion
from dlos.core.units import SKETCH_MARK
from dlos.inference.catalog import EMBEDDING, PINNED, roles_for
from dlos_sdk.v1.checker_pb2 import Manifest

log = structlog.get_logger()


def needed_models(rule_sets: Iterable[RuleSet], manifests: Mapping[str, Manifest]) -> set[str]:
    roles: set[str] = set()
    for rule_set in rule_sets:
        roles |= roles_for(rule_set.profile, rule_set.languages) | ({EMBEDDING} if rule_set.knowledge else set())
        roles.update(*(manifests[name].models for name in rule_set.active_checkers.keys() & manifests.keys()))
    # A plugin that names another is refused.
    return roles & PINNED.keys()


def check_settings(rule_sets: Iterable[RuleSet], manifest: Manifest) -> None:
    name, schema = manifest.name, manifest.settings_schema
    if unknown := sorted(set(manifest.models) - PINNED.keys()):
        raise SetupError(f"plugin {name}: it needs a model {unknown[0][:100]!r}; {suggestion(unknown[0], PINNED)}")
    for rule_set in rule_sets:
        rule = rule_set.active_checkers.get(name)
        if rule and schema and (rule.settings or "required" in schema):
            # Imported here because most starts have no settings to check.
            import jsonschema
            import referencing.exceptions

            try:
                # With no registry of its own, it would fetch whatever address a `$ref` names.
                jsonschema.validate(rule.settings, MessageToDict(schema), registry=referencing.Registry())
            except jsonschema.ValidationError as error:
                place = ".".join(["checkers", name, "settings", *map(str, error.absolute_path)])
                raise SetupError(f"rule set {rule_set.name}: {place}: {error.message}") from None
            except jsonschema.SchemaError as error:
                raise SetupError(f"plugin {name}: its settings schema is invalid: {error.message}") from None
            except (referencing.exceptions.Unresolvable, RecursionError):
                raise SetupError(f"plugin {name}: its settings schema has a $ref that leads nowhere") from None


def check_files(rule_sets: Iterable[RuleSet], manifest: Manifest) -> None:
    """Refuses what has lost its meaning. A stored version cannot be mended, so only files are held to this."""
    name, properties = manifest.name, MessageToDict(manifest.settings_schema).get("properties", {})
    for rule_set in (each for each in rule_sets if name in each.active_checkers):
        rule, place = rule_set.active_checkers[name], f"rule set {rule_set.name}: checkers.{name}"
        for key in rule.settings:
            if isinstance(schema := properties.get(key), dict) and schema.get("deprecated"):
                raise SetupError(f"{place}.settings.{key}: {schema.get('description', 'has no effect; delete it')}")
        weighed = {name for name in rule.calibration.features if SKETCH_MARK not in name}
        if manifest.features and (odd := sorted(weighed - set(manifest.features))):
            raise SetupError(
                f"{place}.calibration.features: there is no feature {odd[0]!r}. Delete it, or have `dlos evolve` fit "
                f"the calibration again; the features are {', '.join(manifest.features)}"
            )
        if not rule.calibration.is_identity and rule.calibration.generation != manifest.generation:
            log.warning(
                "a calibration is set aside, since it is for another generation of its checker",
                rule_set=rule_set.name,
                checker=name,
                remedy=f"measure it again, and then add generation = {manifest.generation} to it",
            )
