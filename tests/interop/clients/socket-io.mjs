// A socket.io server on each of the given Corral ports, joined by the Redis adapter.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import process from "node:process";
import { createAdapter, createShardedAdapter } from "@socket.io/redis-adapter";
import { createClient } from "redis";
import { Server } from "socket.io";
import { io as connect } from "socket.io-client";

for (const adapter of [createAdapter, createShardedAdapter]) {
  const servers = [];
  const clients = [];
  for (const port of process.argv.slice(2)) {
    const publisher = await createClient({ url: `redis://127.0.0.1:${port}` }).connect();
    const subscriber = await publisher.duplicate().connect();
    const http = createServer().listen(0, "127.0.0.1");
    await once(http, "listening");
    const server = new Server(http, { adapter: adapter(publisher, subscriber, { requestsTimeout: 60000 }) });
    server.on("name", (reply) => reply(port));
    servers.push(server);
    for (let i = 0; i < 2; i++) {
      const client = connect(`http://127.0.0.1:${http.address().port}`, { forceNew: true, transports: ["websocket"] });
      await once(client, "connect");
      clients.push(client);
    }
    await subscriber.ping(); // its reply follows those of the adapter's subscriptions
    assert.equal((await servers[0].fetchSockets()).length, clients.length);
  }
  for (const server of servers) {
    assert.equal((await server.fetchSockets()).length, clients.length);
    assert.equal((await server.serverSideEmitWithAck("name")).length, servers.length - 1);
  }
  const heard = clients.map((client) => once(client, "news"));
  servers[0].emit("news", "hello");
  assert.deepEqual(await Promise.all(heard), clients.map(() => ["hello"]));
}
process.stdout.write("passed\n", () => process.exit(0));
