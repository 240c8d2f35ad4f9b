// A Unix socket that only its owner can use. Each connection sends one word and gets one JSON object back.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { chmod, lstat, mkdir, rm } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";

const VERSION = 1;
const DEADLINE_MS = 5000;
const SIZE_LIMIT = 32 * 1024 * 1024;
const LONGEST_QUESTION = 64;
/** The longest socket path on macOS. Node may silently truncate a longer path. */
const LONGEST_PATH = 103;

export type Question = "describe" | "snapshot";
type Answer = (question: Question) => object;

export interface Listener {
  path: string;
  close(): Promise<void>;
}

/** The socket's name says which workspace and which process it is for, so a reload keeps it. */
export async function listen(workspace: string, answer: Answer): Promise<Listener> {
  const hash = createHash("sha256").update(workspace).digest("hex").slice(0, 16);
  const path = join(await privateFolder(), `${hash}-${process.pid}.sock`);
  if (Buffer.byteLength(path) > LONGEST_PATH) throw new Error(`${path} is too long. Shorten VANTAGE_PI_SOCKETS.`);
  // A Pi that crashed may have had the same process id.
  await rm(path, { force: true });

  const clients = new Set<Socket>();
  const server = createServer((client) => {
    clients.add(client);
    client.on("close", () => clients.delete(client));
    serve(client, answer);
  });
  // A failed accept must not take Pi down.
  server.on("error", () => {});
  await once(server.unref().listen(path), "listening");
  await chmod(path, 0o600);
  return {
    path,
    async close() {
      for (const client of clients) client.destroy();
      await once(server.close(), "close");
    },
  };
}

async function privateFolder(): Promise<string> {
  const user = process.geteuid?.();
  if (user === undefined) throw new Error("The bridge needs macOS or Linux.");
  const folder = process.env.VANTAGE_PI_SOCKETS?.trim() || `/tmp/vantage-pi-${user}`;
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const found = await lstat(folder);
  if (!found.isDirectory() || found.uid !== user || (found.mode & 0o077) !== 0) {
    throw new Error(`${folder} is open to other users. Set VANTAGE_PI_SOCKETS to a folder with mode 700.`);
  }
  return folder;
}

function serve(client: Socket, answer: Answer): void {
  let received = "";
  client.on("error", () => client.destroy());
  client.setTimeout(DEADLINE_MS, () => client.destroy());
  client.on("data", function read(chunk) {
    received += chunk;
    if (!received.includes("\n") && received.length <= LONGEST_QUESTION) return;
    client.off("data", read);
    client.end(reply(received.trim(), answer));
  });
}

function reply(question: string, answer: Answer): string {
  try {
    if (question !== "describe" && question !== "snapshot") throw new Error("Ask `describe` or `snapshot`.");
    const json = JSON.stringify({ version: VERSION, ...answer(question) });
    if (Buffer.byteLength(json) > SIZE_LIMIT) throw new Error("The conversation is over 32 MiB. Run /compact.");
    return json;
  } catch (error) {
    return JSON.stringify({ version: VERSION, error: error instanceof Error ? error.message : String(error) });
  }
}
