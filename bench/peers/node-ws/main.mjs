// main.mjs print URL          prints each message, as a user of ws would
// main.mjs serve PORT FILE    sends each line of the file as a message, then closes
import { readFileSync } from "node:fs";
import { WebSocket, WebSocketServer } from "ws";

const [mode, where, file] = process.argv.slice(2);
const BURST = 128;

function send(socket, wire, lines, from) {
  if (from >= lines.length) return socket.close(1000);
  const burst = lines.slice(from, from + BURST);
  const last = burst.pop();
  wire.cork();
  for (const line of burst) socket.send(line);
  socket.send(last, (error) => error || send(socket, wire, lines, from + BURST));
  wire.uncork();
}

if (mode === "print") {
  new WebSocket(where).on("message", (data) => process.stdout.write(`${data}\n`));
} else {
  const lines = readFileSync(file, "utf8").trimEnd().split("\n");
  new WebSocketServer({ host: "127.0.0.1", port: Number(where) }).on(
    "connection",
    (socket, request) => send(socket, request.socket, lines, 0),
  );
}
