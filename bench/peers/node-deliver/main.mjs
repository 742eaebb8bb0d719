// POSTs each line of a file over 8 kept-alive connections. usage: main.mjs FILE URL
import { createReadStream } from "node:fs";
import { Agent, request } from "node:http";
import { createInterface } from "node:readline";

const [file, url] = process.argv.slice(2);
const CONNECTIONS = 8;
const agent = new Agent({ keepAlive: true, maxSockets: CONNECTIONS });
const lines = createInterface({ input: createReadStream(file) })[Symbol.asyncIterator]();

function post(body) {
  const headers = { "Content-Type": "application/json" };
  return new Promise((resolve, reject) => {
    request(url, { method: "POST", agent, headers }, (reply) => {
      if (reply.statusCode >= 300) reject(new Error(`status ${reply.statusCode}`));
      reply.on("end", resolve).resume();
    })
      .on("error", reject)
      .end(body);
  });
}

async function work() {
  for (let line; !(line = await lines.next()).done; ) await post(line.value);
}

await Promise.all(Array.from({ length: CONNECTIONS }, work));
agent.destroy();
