import pytest

from dlos.features.knowledge.graph.claims import Graph
from dlos.features.knowledge.reading.errors import UnreadableError
from dlos.features.knowledge.reading.formats import read_file

WORLD = """
@prefix : <http://example.org/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .

:locatedIn a owl:TransitiveProperty, owl:FunctionalProperty ; rdfs:label "located in", "位于"@zh .
:contains owl:inverseOf :locatedIn .
:capital a owl:FunctionalProperty ; skos:altLabel "首都"@zh .
:population a owl:FunctionalProperty .
:bornIn a owl:FunctionalProperty .
:borders a owl:SymmetricProperty .
:flowsThrough a owl:TransitiveProperty .
:founded rdfs:subPropertyOf :created .
:City rdfs:subClassOf :Settlement . :Settlement rdfs:subClassOf :Place ; owl:disjointWith :River .

:Lyon a :City ; rdfs:label "Lyon", "里昂"@zh ; skos:altLabel "Lugdunum" ; :locatedIn :q1 ; :population 522250 .
:q1 a :Region ; rdfs:label "Auvergne-Rhône-Alpes" ; :locatedIn :France .
:France a :Country ; rdfs:label "France", "法国"@zh ; :locatedIn :Europe ; :capital :Paris ; :borders :Germany .
:Germany a :Country ; rdfs:label "Germany", "德国"@zh ; :contains :Berlin .
:Spain a :Country . :Eurozone a :Union . :Berlin a :City .
:Paris a :City ; rdfs:label "Paris", "巴黎"@zh ; :locatedIn :France .
:Rhine a :River ; :flowsThrough :Germany .
:Ampere :bornIn :Lyon ; :founded :Acme . :Acme :owns :Zenith .
:a rdfs:label "Springfield" ; :locatedIn :France . :b rdfs:label "Springfield" ; :population 3 .
"""
GRAPH = Graph([("world.ttl", read_file("world.ttl", WORLD.encode()).triples)])


def verdict(claim, subject="", graph=GRAPH):
    answer = graph.settle(claim, subject)
    return answer and answer.holds


@pytest.mark.parametrize(
    "claim",
    [
        "Lyon is in France.",
        "Lugdunum lies in Europe.",
        "lyon is located in auvergne-rhone-alpes",
        "The city of Lyon is in France.",
        "France contains Lyon.",
        "Berlin is in Germany.",
        "Lyon is not in Germany.",
        "Lyon is a settlement.",
        "Lyon is a city in France.",
        "A city is a place.",
        "Paris is the capital of France.",
        "The capital of France is Paris.",
        "France's capital is Paris.",
        "Paris is France's capital.",
        "Germany borders France.",
        "Zenith is owned by Acme.",
        "Ampere created Acme.",
        "Ampere was born in Lyon.",
        "Lyon has a population of about 520,000.",
        "Springfield is in France.",
        "里昂位于法国。",
        "巴黎是法国的首都。",
    ],
)
def test_supported(claim):
    assert verdict(claim) is True


@pytest.mark.parametrize(
    "claim",
    [
        "Lyon is in Germany.",
        "Lyon is a beautiful city in Germany.",
        "Germany contains Lyon.",
        "France is in Lyon.",
        "Lyon isn't in France.",
        "Lyon is a river.",
        "Lyon is the capital of France.",
        "Ampere was born in Berlin.",
        "The population of Lyon is 900,000.",
        "里昂在德国。",
        "法国的首都是里昂。",
    ],
)
def test_contradicted(claim):
    assert verdict(claim) is False


@pytest.mark.parametrize(
    "claim",
    [
        "Lyon is in the Eurozone.",
        "Germany is in Europe.",
        "Lyon is in Atlantis.",
        "France borders Spain.",
        "The Rhine flows through France.",
        "Lyon is a country.",
        "Zenith owns Acme.",
        "Ampere was born in France.",
        "Springfield is in Germany.",
        "Lyon is popular in Germany.",
        "Lyon was in Germany.",
        "Lyon was the capital of France.",
        "Lyon may be in Germany.",
        "Lyon is in Germany or France.",
        "Lyon is in Germany's news.",
        "Lyon's twin town is in Germany.",
        "A copy of Lyon is in Germany.",
        "Lyon is in France, near the sea.",
        "Lyon is a dangerous city.",
        "Ampere is a river pilot.",
        'Lyon" } UNION { ?s ?p ?o } # is in <Germany>',
        "",
    ],
)
def test_what_is_absent_or_says_more_is_left_open(claim):
    assert verdict(claim) is None


def test_the_path_names_each_hop_and_its_document():
    assert GRAPH.settle("Lyon is in Germany.").path == [
        ("world.ttl", "Lyon located in Auvergne-Rhône-Alpes"),
        ("world.ttl", "Auvergne-Rhône-Alpes located in France"),
    ]


def test_a_pronoun_stands_for_its_subject():
    assert (verdict("It is in Germany.", "Lyon"), verdict("Its capital is Paris.", "France")) == (False, True)


def test_sheets_join_into_one_graph_and_a_cycle_ends():
    sheets = {
        "schema.csv": "Head;Relation;Tail\npart_of;rdf:type;owl:TransitiveProperty\nValve;alias;V-12",
        "parts.csv": "object,subject,predicate\nPump,Valve,part of\nEngine,pump,Part Of\nValve,Engine,part of",
    }
    graph = Graph((name, read_file(name, text.encode()).triples) for name, text in sheets.items())
    assert [name for name, _ in graph.settle("The V-12 is part of the engine.").path] == ["parts.csv"] * 2


@pytest.mark.parametrize("spelling", ["Rho\u0302ne", "\uff32hône"])
def test_a_cell_in_another_unicode_form_is_the_same_thing(spelling):
    text = f"subject,predicate,object\npart of,a,transitive\nLyon,part of,Rhône\n{spelling},part of,France"
    graph = Graph([("places.csv", read_file("places.csv", text.encode()).triples)])
    assert len(graph.settle("Lyon is part of France.").path) == 2


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.ttl", "<a> <b> <c> .\n<a> <b>", "not Turtle.*line 2"),
        ("a.csv", "subject,predicate,object\na,b,c\na,,c\nd,e,f", "line 3 needs a subject, a predicate and an object"),
    ],
)
def test_a_faulty_graph_names_its_line(name, text, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_file(name, text.encode())
