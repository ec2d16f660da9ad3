// Calls one JavaScript function for each line of JSON on standard input.
import { sep } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [marker, path, name] = process.argv.slice(2);
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
const send = (message) => write(`\n${marker}${JSON.stringify(message)}\n`);

function crash(error) {
  const here = process.cwd() + sep;
  const lines = String(error?.stack ?? error).split("\n");
  const own = lines.filter((line) => !/^\s+at .*(node:|node_worker)/.test(line)).join("\n");
  return { crash: own.replaceAll(pathToFileURL(here).href, "").replaceAll(here, "") };
}

// A function like a Python target's, or a promptfoo provider: a class or object with callApi.
async function load() {
  const module = await import(pathToFileURL(path));
  const find = (key) => module[key] ?? module.default?.[key];
  const found = name ? find(name) : (find("call_api") ?? module.default ?? module);
  if (found?.prototype?.callApi || found?.callApi) {
    let provider = found.callApi ? found : null;
    return (prompt, options, context) =>
      (provider ??= new found(options)).callApi(prompt, context, options);
  }
  if (typeof found !== "function") {
    throw new TypeError(`the script exports no function ${name || "call_api, and no default"}`);
  }
  return found;
}

const requests = createInterface({ input: process.stdin }).on("close", () => process.exit());
try {
  const call = await load();
  requests.on("line", async (line) => {
    const { prompt, options, context } = JSON.parse(line);
    try {
      send({ answer: (await call(prompt, options, context)) ?? null });
    } catch (error) {
      send(crash(error));
    }
  });
  send({});
} catch (error) {
  send(crash(error));
}
