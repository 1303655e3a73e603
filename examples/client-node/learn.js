// @ts-check
// Learns an object in this process, a Set: node learn.js ADDRESS
const { promisify } = require("node:util");
const grpc = require("@grpc/grpc-js");
const loader = require("@grpc/proto-loader");

const options = { includeDirs: [`${__dirname}/../../proto`], enums: String, defaults: true };
/** @type {any} */
const api = grpc.loadPackageDefinition(loader.loadSync("myhill/v1/jobs.proto", options));

/** @type {Record<string, (set: Set<string>) => unknown>} */
const INPUTS = {
  "add a": (set) => set.add("a").size,
  "add b": (set) => set.add("b").size,
  "delete a": (set) => set.delete("a"),
  "delete b": (set) => set.delete("b"),
  first: (set) => set.values().next().value,
};

async function main() {
  const daemon = new api.myhill.v1.JobService(process.argv[2], grpc.credentials.createInsecure());
  const token = new grpc.Metadata();
  token.set("authorization", `Bearer ${process.env.MYHILL_TOKEN}`);

  const spec = { name: "Set", client: { inputs: Object.keys(INPUTS) } };
  let { job } = await promisify(daemon.createJob).call(daemon, { spec }, token);

  const stream = daemon.attach(token);
  stream.write({ hello: { jobId: job.id, system: true, batchSize: 32 } });
  let system = new Set();
  /** @param {{ reset: boolean, inputs: string[] }} query */
  const answer = ({ reset, inputs }) => {
    if (reset) system = new Set();
    return { outputs: inputs.map((name) => String(INPUTS[name](system))) };
  };
  for await (const { batch, turn, job: stopped } of stream) {
    if (batch) stream.write({ turn, answers: { answers: batch.queries.map(answer) } });
    else job = stopped;
  }

  if (job.state !== "JOB_STATE_FINISHED") throw new Error(job.error);
  for await (const part of daemon.getModel({ jobId: job.id, format: "MODEL_FORMAT_DOT" }, token)) {
    process.stdout.write(part.dot);
  }
}

main();
