import { setTimeout as sleep } from "node:timers/promises";
import { within } from "../deadline.js";
import { UnreachableError } from "../errors.js";
import type { Address, Connection, Driver, Sentinels } from "./driver.js";

const electionPause = 50;

/** Whether an error is the server's considered answer, which neither a retry nor the fallback may hide. */
export function isRefusal(error: Error): boolean {
  const replied = /^(ReplyError|ErrorReply|SimpleError|BlobError)$/.test(error.constructor.name);
  return replied && !/^(CLUSTERDOWN|UNCERTAIN|LOADING|IDONTKNOW|ERR max number of clients)/.test(error.message);
}

/** Opens a connection, to the leader if there are Sentinels to name it. */
export async function dial(driver: Driver, timeout: number): Promise<Connection> {
  if (!driver.sentinels) {
    return open(driver.connection(), timeout);
  }
  // The Sentinels name a dead leader until the next is elected.
  const deadline = performance.now() + timeout;
  for (;;) {
    const leader = await findLeader(driver.sentinels, timeout);
    try {
      return await open(driver.connection(leader), deadline - performance.now());
    } catch (error) {
      if (isRefusal(error as Error) || performance.now() + electionPause >= deadline) {
        throw error;
      }
    }
    await sleep(electionPause);
  }
}

async function open(connection: Connection, timeout: number): Promise<Connection> {
  try {
    await within(timeout, connection.open(), timedOut);
    return connection;
  } catch (error) {
    connection.destroy();
    throw error;
  }
}

/** Asks all the Sentinels at once. The libraries ask one after another, and wait for ever on one that is frozen. */
async function findLeader(sentinels: Sentinels, timeout: number): Promise<Address> {
  const ask = async (connection: Connection): Promise<Address> => {
    await connection.open();
    const reply = await connection.send(["SENTINEL", "GET-MASTER-ADDR-BY-NAME", sentinels.masterName]);
    if (!Array.isArray(reply)) {
      throw new UnreachableError(`the Sentinels know no master named "${sentinels.masterName}"`);
    }
    return { host: String(reply[0]), port: Number(String(reply[1])) };
  };
  const connections = sentinels.addresses.map((address) => sentinels.connection(address));
  try {
    return await within(timeout, Promise.any(connections.map(ask)), timedOut);
  } catch (error) {
    const causes: Error[] = error instanceof AggregateError ? error.errors : [];
    throw causes.find(isRefusal) ?? causes[0] ?? error;
  } finally {
    connections.forEach((connection) => connection.destroy());
  }
}

function timedOut(): Error {
  return new UnreachableError("the connection timed out");
}
