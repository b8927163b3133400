"""The tables of collections, and the form that values take in them. A change here needs a migration.

Each collection's passages have a table of their own. Its indexes then hold no other collection's passages, which would
crowd out an approximate search, and its vectors may have any length. Users' text is stored as bytes, since
PostgreSQL's text refuses the NUL character.
"""

import hashlib
import json
import struct
from functools import lru_cache

import numpy as np
import sqlalchemy as sa

from dlos.features.knowledge.chunk import Chunk

# The most that pgvector's index takes. Longer vectors are indexed by their start, and ranked whole afterwards.
_INDEXED_DIMENSIONS = 4000

metadata = sa.MetaData()

sa.Table(
    "knowledge_collections",
    metadata,
    sa.Column("tenant", sa.String(64), primary_key=True),
    sa.Column("name", sa.String(64), primary_key=True),
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("id", sa.BigInteger, nullable=False),
    # Each new embedding model gets a new table of passages.
    sa.Column("generation", sa.Integer, nullable=False),
    # 0 until the first passage, and the vector index, are made.
    sa.Column("dimensions", sa.Integer, nullable=False),
    sa.Column("last_passage", sa.BigInteger, nullable=False),
    sa.Column("version", sa.String(64), nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("documents", sa.Integer, nullable=False),
    sa.Column("passages", sa.Integer, nullable=False),
    sa.Column("triples", sa.Integer, nullable=False),
    sa.Column("edition", sa.String(64), nullable=False),
)

sa.Table(
    "knowledge_documents",
    metadata,
    sa.Column("collection", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("name", sa.LargeBinary, nullable=False),
    sa.Column("origin", sa.LargeBinary, nullable=False),
    sa.Column("sha256", sa.String(64), nullable=False),
    sa.Column("omission", sa.LargeBinary, nullable=False),
    sa.Column("first_passage", sa.BigInteger, nullable=False),
    sa.Column("passages", sa.Integer, nullable=False),
    sa.Column("triples", sa.Integer, nullable=False),
    sa.Column("graph", sa.LargeBinary, nullable=False),
    sa.Column("reader", sa.Integer, nullable=False, server_default="0"),
)

# How many passages have each term. Counting them in the index would visit every one.
sa.Table(
    "knowledge_terms",
    metadata,
    sa.Column("collection", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("passages", sa.Integer, nullable=False),
)

# Rows stay in one piece, so that reading one takes one page.
PASSAGES = """CREATE TABLE {table} (id bigint PRIMARY KEY, document bigint NOT NULL, page integer NOT NULL,
keys bigint[] NOT NULL, vector halfvec NOT NULL, terms bytea NOT NULL, text bytea NOT NULL, headings text NOT NULL,
lead bytea NOT NULL) WITH (toast_tuple_target = 8160)"""
# With fastupdate, every search would read a list of the latest changes.
WORD_INDEX = "CREATE INDEX ON {table} USING gin (keys) WITH (fastupdate = off)"
VECTOR_INDEX = "CREATE INDEX ON {table} USING hnsw (({vector}) halfvec_cosine_ops) WITH (ef_construction = 128)"


def passages_table(collection: int, generation: int) -> str:
    """Made of numbers alone, so it may stand in a statement."""
    return f"knowledge_passages_{collection:x}_{generation:d}"


def indexed(vector: str, dimensions: int) -> str:
    """The expression by which the index knows a vector."""
    length = min(dimensions, _INDEXED_DIMENSIONS)
    return f"subvector({vector}, 1, {length:d})::halfvec({length:d})"


@lru_cache(maxsize=50_000)
def key_of(term: str) -> int:
    """A term may be longer than an index allows."""
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest(), signed=True)


def to_halfvec(vector: bytes) -> bytes:
    """In pgvector's binary form. Half precision holds every value of a byte exactly."""
    return struct.pack(">HH", len(vector), 0) + np.frombuffer(vector, np.int8).astype(">f2").tobytes()


def from_halfvec(sent: bytes) -> bytes:
    return np.frombuffer(sent, ">f2", offset=4).astype(np.int8).tobytes()


def chunk_of(text: bytes, headings: str, page: int, lead: bytes) -> Chunk:
    return Chunk(text.decode(), tuple(json.loads(headings)), page, lead.decode())
