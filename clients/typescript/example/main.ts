import { Client } from "dlos-client";

const dlos = new Client(process.argv[2], { timeoutMs: 10_000 });
const draft = "The crossing takes two hours.";
const run = await dlos.run({ output: draft, evidence: [{ id: "timetable", text: "The crossing takes 40 minutes." }] });
dlos.close();

console.log(run.finalOutput);
for (const finding of run.attempts[0].validation?.findings ?? []) {
  console.log("wrong:", draft.slice(finding.start, finding.end));
}
