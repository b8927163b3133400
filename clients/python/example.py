import sys

from dlos_sdk import Client

draft = "The crossing takes two hours."
with Client(sys.argv[1], timeout=10) as dlos:
    run = dlos.run(draft, evidence={"timetable": "The crossing takes 40 minutes."})

print(run.final_output)
for finding in run.attempts[0].validation.findings:
    print("wrong:", draft[finding.start : finding.end])
