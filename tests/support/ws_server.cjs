// ws_server.cjs NODE_MODULES PORT: npm's ws behind TLS, with site.pem and site.key.
// It answers a subscription with messages of every kind, and closes after a pong and a heartbeat.
const fs = require("node:fs");
const https = require("node:https");
const { WebSocketServer } = require(`${process.argv[2]}/ws`);

const server = https.createServer({
  cert: fs.readFileSync("site.pem"),
  key: fs.readFileSync("site.key"),
});
const verifyClient = ({ req }) => req.headers.authorization === "Bearer s3cret-token";

new WebSocketServer({ server, verifyClient }).on("connection", (socket, request) => {
  socket.once("message", (subscription) => {
    socket.send(JSON.stringify({ path: request.url, subscription: `${subscription}` }));
    const pieces = Buffer.from('{"fragments":"é🙂"}');
    for (let i = 0; i < pieces.length; i++) {
      socket.send(pieces.subarray(i, i + 1), { binary: false, fin: i === pieces.length - 1 });
    }
    socket.send(Buffer.from('{"binary":true}'));
    socket.send(JSON.stringify({ large: "x".repeat(300000) }));
    socket.ping("still there?");
    socket.once("pong", (pong) =>
      socket.once("message", (heartbeat) => {
        socket.send(JSON.stringify({ pong: `${pong}`, heartbeat: `${heartbeat}` }));
        socket.close(1000);
      }),
    );
  });
});
server.listen(Number(process.argv[3]), "127.0.0.1");
