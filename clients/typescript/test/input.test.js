import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "dlos-client";

const client = new Client(process.env.DLOS_ADDRESS);

async function released(chunks) {
  const releases = [];
  for await (const release of client.validateStream({}, chunks)) releases.push(release);
  return releases;
}

for (const [input, cause] of [
  ["A bare text.", /the request must be an object/],
  [{ rule_set: "strict" }, /no field rule_set; it has .*ruleSet/],
  [{ output: { text: "Hi." } }, /output must be a string/],
  [{ evidence: "Text." }, /evidence must be an array/],
  [{ evidence: ["Text."] }, /each of evidence must be an object/],
  [{ evidence: [{ content: "Text." }] }, /no field content/],
]) {
  test(`it refuses ${JSON.stringify(input)}`, () =>
    assert.rejects(client.validate(input), { name: "TypeError", message: cause }));
}

test("a stream passes over absent chunks", async () => {
  const releases = await released(["Hello.", undefined, null]);
  assert.equal(releases.map((release) => release.text).join(""), "Hello.");
  assert.deepEqual(releases.at(-1).toolCalls, []);
});

test("a stream refuses a provider's own chunks", () => assert.rejects(released([{ choices: [] }]), /no field choices/));

test.after(() => client.close());
