"""The js step, against the same function on goja."""

from bench.harness import Bench

SCRIPTS = {
    "reshape": """
function process(ticket) {
  if (ticket.status === "closed") return null;
  return {
    id: ticket.id,
    title: ticket.subject.trim(),
    urgent: ticket.priority === "urgent" || ticket.tags.includes("vip"),
    domain: ticket.requester.email.split("@")[1],
    tags: ticket.tags.map(tag => tag.toUpperCase()).join(","),
    score: Math.round(ticket.satisfaction.score * 20),
  };
}""",
    "add a field": """
function process(ticket) {
  ticket.open = ticket.status !== "closed";
  return ticket;
}""",
    "count words": """
function process(ticket) {
  const counts = {};
  for (const word of ticket.description.split(/\\s+/)) counts[word] = (counts[word] || 0) + 1;
  return Object.keys(counts).filter(word => counts[word] > 1).map(word => ({id: ticket.id, word}));
}""",
}


def run(bench: Bench) -> None:
    url = bench.serve(bench.dataset(100_000)) + "/all.jsonl"
    goja = bench.peer("goja")
    for case, source in SCRIPTS.items():
        script = bench.write("process.js", source)
        steps = [{"js": {"file": str(script)}}]
        stream = {"request": {"url": url}, "format": "jsonl", "steps": steps}
        commands = {
            "culvert": bench.pipeline("js", {"streams": {"tickets": stream}}),
            "goja": goja(url, script),
        }
        bench.compare(case, commands).faster("culvert", than="goja", target=2)
