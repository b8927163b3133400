import { create, type DescField, type DescMessage, isMessage, type MessageShape, ScalarType } from "@bufbuild/protobuf";

/** Types do not reach plain JavaScript or `any`, and protobuf would drop a misspelt field and judge without it. */
export function messageOf<D extends DescMessage>(schema: D, input: unknown, path = "the request"): MessageShape<D> {
  check(schema, input, path);
  return create(schema, input as MessageShape<D>);
}

function check(schema: DescMessage, input: unknown, path: string): void {
  if (typeof input !== "object" || input === null || Array.isArray(input)) {
    throw new TypeError(`${path} must be an object`);
  }
  if (isMessage(input, schema) || schema.typeName.startsWith("google.protobuf.")) return;
  for (const [name, value] of Object.entries(input)) {
    if (!Object.hasOwn(schema.field, name)) {
      throw new TypeError(`${path} has no field ${name}; it has ${Object.keys(schema.field).join(", ")}`);
    }
    const field = schema.field[name];
    if (value === undefined || value === null) continue;
    if (field.fieldKind === "list" && !Array.isArray(value)) throw new TypeError(`${name} must be an array`);
    for (const item of field.fieldKind === "list" ? value : [value]) checkValue(field, item);
  }
}

function checkValue(field: DescField, value: unknown): void {
  const name = field.fieldKind === "list" ? `each of ${field.localName}` : field.localName;
  if (field.message) check(field.message, value, name);
  else if (field.scalar === ScalarType.STRING && typeof value !== "string") {
    throw new TypeError(`${name} must be a string`);
  }
}
