"""The installed features. To remove one, delete its line and its folder."""

FEATURES = (
    "dlos.features.validate",
    "dlos.features.enforce",
    "dlos.features.evaluate",
    "dlos.features.proxy",
    "dlos.features.second_opinion",
    "dlos.features.models",
    "dlos.features.rule_authoring",
    "dlos.features.plugins",
    "dlos.features.evolve",
    "dlos.features.replay",
    "dlos.features.knowledge",
    "dlos.features.backup",
    "dlos.features.doctor",
    "dlos.features.access",
    "dlos.features.audit",
    "dlos.features.console",
    "dlos.features.workers",
)
