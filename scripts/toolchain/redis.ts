// A throwaway Redis on loopback, for tests and benchmarks.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { redisProgram } from "./environments";

export interface RedisServer {
  port: number;
  url: string;
  stop(): Promise<void>;
}

/** A loopback port that was free a moment ago. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** It keeps nothing on disk. `settings` are more of redis-server's arguments. */
export async function startRedis(settings: string[] = [], wantedPort?: number): Promise<RedisServer> {
  const program = redisProgram();
  const port = wantedPort ?? (await freePort());
  const server = spawn(program, ["--bind", "127.0.0.1", "--port", `${port}`, "--save", "", ...settings], {
    cwd: tmpdir(),
    stdio: ["ignore", "pipe", "inherit"],
  });
  const kill = (): boolean => server.kill("SIGKILL");
  process.once("exit", kill);
  const exited = once(server, "exit").finally(() => process.off("exit", kill));
  await new Promise<void>((resolve, reject) => {
    let log = "";
    server.stdout.on("data", (text) => {
      log += text;
      if (log.includes("Ready to accept connections")) resolve();
    });
    exited.then(() => reject(new Error(`Redis did not start:\n${log}`)), reject);
  });
  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    async stop() {
      kill();
      await exited;
    },
  };
}
