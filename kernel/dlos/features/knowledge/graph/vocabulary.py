"""The terms of RDF, OWL and SKOS that DLOS reasons with."""

from pyoxigraph import NamedNode

_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_OWL = "http://www.w3.org/2002/07/owl#"
_SKOS = "http://www.w3.org/2004/02/skos/core#"
STANDARD = "http://www.w3.org/"

TYPE = NamedNode("http://www.w3.org/1999/02/22-rdf-syntax-ns#type")
SUBCLASS = NamedNode(_RDFS + "subClassOf")
SUBPROPERTY = NamedNode(_RDFS + "subPropertyOf")
INVERSE = NamedNode(_OWL + "inverseOf")
DISJOINT = NamedNode(_OWL + "disjointWith")
TRANSITIVE = NamedNode(_OWL + "TransitiveProperty")
SYMMETRIC = NamedNode(_OWL + "SymmetricProperty")
FUNCTIONAL = NamedNode(_OWL + "FunctionalProperty")
INVERSE_FUNCTIONAL = NamedNode(_OWL + "InverseFunctionalProperty")

LABEL = NamedNode(_RDFS + "label")
ALIAS = NamedNode(_SKOS + "altLabel")
# How a sheet wrote a thing.
SPELLING = NamedNode("urn:dlos:vocabulary:spelling")
# The best name first.
NAMING = (NamedNode(_SKOS + "prefLabel"), LABEL, SPELLING, ALIAS, NamedNode(_SKOS + "hiddenLabel"))
