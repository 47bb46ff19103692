import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const MAVEN = fileURLToPath(new URL("../maven.mjs", import.meta.url));
const TARGET = fileURLToPath(new URL("../artemis/target", import.meta.url));
const JAVA = process.env.JAVA_HOME ? join(process.env.JAVA_HOME, "bin", "java") : "java";

/** Apache Artemis in a JVM, on a free loopback port that it keeps through restarts. */
export class Artemis {
  readonly #classPath: string;
  readonly #folder: string;
  #port = "0";
  #running: { readonly child: ChildProcess; readonly exited: Promise<unknown> } | undefined;

  static async build(): Promise<Artemis> {
    await promisify(execFile)(process.execPath, [MAVEN, "--quiet", "--projects", "artemis", "compile"]).catch(
      (error) => {
        throw new Error(`cannot build the Artemis launcher: ${error.stderr}${error.stdout}`);
      },
    );
    const libraries = await readFile(join(TARGET, "classpath.txt"), "utf8");
    return new Artemis(join(TARGET, "classes") + delimiter + libraries, await mkdtemp(join(tmpdir(), "artemis-")));
  }

  private constructor(classPath: string, folder: string) {
    this.#classPath = classPath;
    this.#folder = folder;
  }

  get url(): string {
    return `amqp://127.0.0.1:${this.#port}`;
  }

  async start(): Promise<void> {
    const options = [
      "-XX:TieredStopAtLevel=1",
      "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
      "-cp",
      this.#classPath,
    ];
    const child = spawn(JAVA, [...options, "homeward.artemis.Launcher", this.#folder, this.#port], {
      stdio: ["pipe", "pipe", "inherit"],
    });
    const exited = once(child, "close");
    this.#running = { child, exited };
    [this.#port] = await Promise.race([
      once(createInterface({ input: child.stdout }), "line"),
      exited.then(([code]) => Promise.reject(new Error(`Artemis exited with ${code} before it was ready`))),
    ]);
  }

  async stop(how: "cleanly" | "by a crash"): Promise<void> {
    if (how === "cleanly") this.#running?.child.stdin?.end();
    else this.#running?.child.kill("SIGKILL");
    await this.#running?.exited;
  }

  async remove(): Promise<void> {
    await this.stop("by a crash");
    await rm(this.#folder, { recursive: true });
  }
}
