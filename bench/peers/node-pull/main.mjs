// The paging loop that people write by hand. usage: main.mjs URL
import { once } from "node:events";

const url = process.argv[2];
for (let offset = 0, total = 1; offset < total; ) {
  const reply = await fetch(`${url}?offset=${offset}&limit=100`);
  if (!reply.ok) throw new Error(`status ${reply.status}`);
  const page = await reply.json();
  let lines = "";
  for (const ticket of page.data) {
    const record = {
      id: ticket.id,
      subject: ticket.subject,
      status: ticket.status,
      priority: ticket.priority,
      requester: ticket.requester.email,
      organization: ticket.organization.id,
      score: ticket.satisfaction.score,
      updated_at: ticket.updated_at,
    };
    lines += JSON.stringify(record) + "\n";
  }
  if (!process.stdout.write(lines)) await once(process.stdout, "drain");
  offset += page.data.length;
  total = page.total;
}
