import pytest

from benchmarks.stand_in import StandIn
from dlos_sdk import Label

CATALOGUE = """# Catalogue

## Aero X200
The Aero X200 is a travel kettle. It costs $30. It holds 0.8 litres.

## Aero X300
It costs $45. It has a ceramic lid. The cable is 2 metres long.

## Returns
Unused items can be returned within 30 days of delivery.
"""
PRICES = "Product,Price,Weight\nNimbus,$60,400 g\nNimbus Pro,$90,650 g\nNimbus Pro Max,$140,900 g\n"
CHINESE = "# 云雀标准版\n它的售价为299元。电池可以使用10小时。\n\n# 云雀专业版\n它的售价为599元。机身完全防水。\n"
ATLAS = """subject,predicate,object
located in,a,transitive
located in,a,single-valued
Lyon,located in,Rhône
Rhône,located in,France
France,a,country
Germany,a,country
"""


@pytest.fixture(scope="session")
def outside():
    with StandIn() as running:
        yield running


@pytest.fixture(scope="package")
def sqlite_shop(start_server, outside):
    yield from open_shop(start_server, outside, None)


@pytest.fixture(scope="package")
def postgres_shop(start_server, outside, postgres):
    yield from open_shop(start_server, outside, postgres.new_database())


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def shop(request):
    return request.getfixturevalue(f"{request.param}_shop")


def open_shop(start_server, outside, database):
    """It has the collection `docs`, a source `own` and an LLM, both played by `outside`."""
    config = f"""
        {f'database = "{database}"' if database else ""}
        [knowledge.sources.own]
        kind = "http"
        url = "{outside.url}/search"
        timeout_seconds = 1
        [llm]
        model = "small"
        base_url = "{outside.url}"
        [proxy]
        upstream = "{outside.url}"
    """
    rule_sets = {
        "shop": 'knowledge = ["docs"]\nrewriter = "repair"',
        "early": 'knowledge = ["later"]',
        "unscreened": "checkers.privacy.enabled = false",
    }
    with start_server(config, **rule_sets) as server:
        files = {"catalogue.md": CATALOGUE, "prices.csv": PRICES, "云雀.md": CHINESE, "atlas.csv": ATLAS}
        assert not server.client.add_documents("docs", {name: text.encode() for name, text in files.items()}).faults
        # On a busy machine, loading the multilingual model would outlast a call's usual deadline.
        server.client.validate("它的售价为299元。", knowledge=["docs"], timeout=120)
        server.database = database
        server.flags = ("--data", server.data, "--config", server.data.parent / "config.toml")
        yield server


@pytest.fixture
def labels(shop):
    def of(output, **fields):
        response = shop.client.validate(output, **{"knowledge": ["docs"]} | fields)
        return [Label.Name(claim.label).removeprefix("LABEL_").lower() for claim in response.claims]

    return of
