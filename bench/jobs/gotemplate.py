"""URL templates: culvert's Go templates against Go's text/template with sprig.

Both programs parse the records once and render them many times, so nearly all the time is
rendering."""

from bench.harness import Bench

RECORDS = 2_000
TEMPLATES = {
    "fields": "https://api.example.com/orgs/{{.organization.id}}/tickets/{{.id}}?s={{.status}}",
    "functions": "https://api.example.com/{{.type | upper}}/{{.assignee_id | default 0}}"
    '?q={{.subject | urlquery}}&by={{printf "%s-%08d" .priority .requester.id}}'
    '{{if eq .status "open"}}&open=1{{end}}',
    "a loop": "https://api.example.com/tickets/{{.external_id | trunc 8}}"
    "?{{range $key, $value := .requester}}{{$key}}={{urlquery $value}}&{{end}}",
}


def run(bench: Bench) -> None:
    data = bench.dataset(RECORDS)
    rounds = 250
    programs = {"culvert": bench.peer("gotemplate-culvert"), "Go": bench.peer("gotemplate")}
    for name, template in TEMPLATES.items():
        commands = {k: run(template, rounds, stdin=data.jsonl) for k, run in programs.items()}
        result = bench.compare(f"{data.count * rounds:,} URLs with {name}", commands, data.count)
        result.faster("culvert", than="Go", target=3)
