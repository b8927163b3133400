import asyncio
import itertools
import json
from contextlib import closing

import pytest
import sqlalchemy as sa

from benchmarks.stand_in import StandIn
from commands import dlos
from dlos.calls.caller import Caller
from dlos.calls.key_ring import KeyRing
from dlos.features.access.keys import Keys
from dlos.store.database import Database
from dlos.store.engines import postgres_url
from dlos_sdk.v1.access_pb2 import CreateKeyRequest

SOURCE = '[knowledge.sources.wiki]\nkind = "http"\ntenants = ["librarians"]\n'
RULES = {
    "puppet": "extends = []\n[checkers.puppet]\n",
    "guarded": '[[policy]]\nid = "password"\npattern = "swordfish"\naction = "block"\n',
}


class Site:
    """A server that asks for keys, as its operator sees it."""

    def __init__(self, server, url, env):
        self.server, self.url, self._numbers = server, url, itertools.count()
        self._env = env | {"DLOS_DATABASE": url or "", "DLOS_DATA": str(server.data)}
        self.engine = sa.create_engine(postgres_url(url) if url else f"sqlite:///{server.data}/dlos.db")

    def dlos(self, *arguments, status=0, **env):
        done = dlos(*arguments, env=self._env | env)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout if status < 2 else done.stderr

    def lines(self, *arguments, **options):
        return list(map(json.loads, self.dlos(*arguments, "--json", **options).splitlines()))

    def tenant(self, name=None):
        """The holder of a new admin key, by default of a new tenant."""
        name = name or f"tenant-{next(self._numbers)}"
        with closing(Database(self.server.data, self.url)) as database:
            order = CreateKeyRequest(name="first", scopes=["SCOPE_ADMIN"])
            made = asyncio.run(Keys(database, KeyRing(database)).create(Caller(name), order))
        return Holder(self, made.secret, name)

    def sql(self, statement, **values):
        with self.engine.begin() as connection:
            connection.execute(sa.text(statement), values)

    def stored(self):
        """All that is in the database. Of SQLite, the very files."""
        if not self.url:
            return b"".join(path.read_bytes() for path in self.server.data.glob("dlos.db*"))
        with self.engine.connect() as connection:
            tables = sa.inspect(connection).get_table_names()
            return repr(
                [tuple(row) for name in tables for row in connection.execute(sa.text(f"TABLE {name}"))]
            ).encode()


class Holder:
    def __init__(self, site, secret, tenant):
        self.site, self.secret, self.tenant, self.id = site, secret, tenant, secret.split("_")[1]

    def request(self, verb, path, **options):
        headers = {"authorization": f"Bearer {self.secret}"}
        return self.site.server.http.request(verb, path, headers=headers, **options)

    def get(self, path, status=200, /, **query):
        return _answer(self.request("GET", path, params=query), status)

    def post(self, path, status=200, /, **fields):
        return _answer(self.request("POST", path, json=fields), status)

    def key(self, *scopes, **fields):
        made = self.post("/v1/keys", name="further", scopes=[f"SCOPE_{scope.upper()}" for scope in scopes], **fields)
        return Holder(self.site, made["secret"], self.tenant)

    def judge(self, output, risk=0.0, **fields):
        """By the puppet, which gives it this risk."""
        metadata = {"do": "return", "response": {"units": [{"axis": "AXIS_FCS", "risk": risk, "end": len(output)}]}}
        return self.post("/v1/validate", output=output, rule_set="puppet", metadata=metadata, **fields)

    def label(self, count=120):
        """Enough to show that the puppet is too timid."""
        for number in range(count):
            bad = bool(number % 2)
            answer = self.judge(f"Reply {number}.", (0.3 if bad else 0.01) + number / 1000)
            self.post("/v1/feedback", request_id=answer["request_id"], accepted=not bad)


def _answer(response, status):
    assert response.status_code == status, response.text
    return response.json() if status == 200 else response.json()["error"]["message"]


@pytest.fixture(scope="session")
def upstream():
    with StandIn() as running:
        yield running


@pytest.fixture(scope="session")
def open_site(start_server, plugin_env):
    def start(url, config="", **rule_sets):
        server = start_server(config + '\n[access]\nkeys = "required"', env={"DLOS_DATABASE": url or ""}, **rule_sets)
        return Site(server, url, plugin_env)

    return start


@pytest.fixture(scope="package", params=["sqlite", "postgresql"])
def site(request, open_site, upstream):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    site = open_site(url, f'proxy.upstream = "{upstream.url}"\n{SOURCE}url = "{upstream.url}"', **RULES)
    with site.server:
        yield site


@pytest.fixture
def admin(site):
    return site.tenant()
