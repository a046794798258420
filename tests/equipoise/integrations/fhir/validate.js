// Reads a JSON list of resources on standard input, and prints each validator's errors for each.
import { readFileSync } from "node:fs";
import { indexStructureDefinitionBundle, validateResource } from "@medplum/core";
import { readJson } from "@medplum/definitions";
import fhir from "fhir";

for (const name of ["types", "resources"]) indexStructureDefinitionBundle(readJson(`fhir/r4/profiles-${name}.json`));
const validator = new fhir.Fhir();

function medplumErrors(resource) {
  try {
    validateResource(resource);
    return [];
  } catch (error) {
    return [error.message];
  }
}

const errors = JSON.parse(readFileSync(0, "utf8")).map((resource) => ({
  medplum: medplumErrors(resource),
  fhir: validator.validate(resource, { errorOnUnexpected: true }).messages.filter((m) => m.severity === "error"),
}));
console.log(JSON.stringify(errors));
