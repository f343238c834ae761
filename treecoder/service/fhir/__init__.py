"""FHIR R4: `chart` reads the `resources` that come in, and `bundle` writes the result."""
