// Takes jobs from browser.py: compiles a model for the GPU, runs it, and sends back the runtime's
// log and the outputs. Judging them is left to accelerator.py.
import { Tensor, loadLiteRt } from '/@litertjs/core/dist/index.js';

const ARRAY_TYPES = {
  float32: Float32Array, int32: Int32Array, uint8: Uint8Array, bool: Uint8ClampedArray,
  int8: Int8Array, int16: Int16Array, int64: BigInt64Array,
};
// A failed compile leaks its model.
const MAX_LEAKED_BYTES = 256 << 20;

let log = [];
let deviceErrors = [];
let compiled = false;
let leakedBytes = 0;

for (const level of ['debug', 'log', 'info', 'warn', 'error']) {
  console[level] = (...parts) => log.push(...parts.join(' ').split('\n'));
}

// A message is a JSON object and byte strings, each after its length.
function send(header, blobs = []) {
  const parts = [new TextEncoder().encode(JSON.stringify(header)), ...blobs];
  const body = new Blob(parts.flatMap((part) => [Uint32Array.of(part.byteLength), part]));
  return fetch('/message', { method: 'POST', body });
}

async function nextJob() {
  const body = await (await fetch('/job', { method: 'POST' })).arrayBuffer();
  const parts = [];
  for (let at = 0; at < body.byteLength; at += 4 + parts.at(-1).byteLength) {
    parts.push(body.slice(at + 4, at + 4 + new DataView(body).getUint32(at, true)));
  }
  return [JSON.parse(new TextDecoder().decode(parts.shift())), parts];
}

async function start() {
  // The JSPI build is the one that can run a graph split between GPU and CPU.
  const runtime = await loadLiteRt('/@litertjs/core/wasm/', { jspi: true });
  const device = runtime.getWebGpuDevice();
  if (!device) throw new Error('Chromium offered no WebGPU adapter');
  device.addEventListener('uncapturederror', (event) => deviceErrors.push(event.error.message));
  device.lost.then((info) => deviceErrors.push(`device lost: ${info.message}`));
  // The wrapper throws after a good compile if it does not know an input's or output's type.
  const wasm = runtime.liteRtWasm;
  const compile = wasm.compileModel;
  wasm.compileModel = async (...args) => {
    const model = await compile(...args);
    compiled = true;
    await send({ compiled, accelerated: model.isFullyAccelerated(), log });
    return model;
  };
  return runtime;
}

// Takes the call's inputs from the front of `blobs`. Ports go by name, or else by position.
async function run(model, call, blobs) {
  const runner = call.entry === null ? model : model.signatures[call.entry];
  const given = call.inputs.map(
    ({ dtype, shape }) => new Tensor(new ARRAY_TYPES[dtype](blobs.shift()), shape));
  const inputs = call.entry === null ? given : runner.getInputDetails().map(
    ({ name }) => given[call.inputs.findIndex((input) => input.name === name)]);
  const outputs = await runner.run(inputs);
  const names = runner.getOutputDetails().map(({ name }) => name);
  const values = [];
  for (const [position, name] of call.outputs.entries()) {
    values.push(await outputs[call.entry === null ? position : names.indexOf(name)].data());
  }
  for (const tensor of [...given, ...outputs]) tensor.delete();
  return values;
}

// Returns whether the runtime is still fit for another job.
async function serve(runtime, job, [bytes, ...blobs]) {
  [log, deviceErrors, compiled] = [[], [], false];
  const outputs = [];
  let failure;
  try {
    const model = await runtime.loadAndCompile(
      new Uint8Array(bytes), { accelerator: 'webgpu', gpuOptions: { precision: job.precision } });
    for (const call of job.calls) outputs.push(...await run(model, call, blobs));
    model.delete();
  } catch (error) {
    failure = error;
    leakedBytes += bytes.byteLength;
  }
  // A shader that fails to build throws nothing: it only leaves the outputs unwritten.
  await runtime.getWebGpuDevice().queue.onSubmittedWorkDone().catch(() => {});
  const error = failure === undefined ? null : String(failure?.message ?? failure);
  await send({ done: true, error, deviceError: deviceErrors[0] ?? null, log }, outputs);
  const crashed = failure !== undefined && (compiled || failure.name !== 'Error');
  return !crashed && deviceErrors.length === 0 && leakedBytes < MAX_LEAKED_BYTES;
}

try {
  const runtime = await start();
  await send({ ready: true });
  while (await serve(runtime, ...await nextJob()));
  location.reload();
} catch (error) {
  await send({ error: String(error) });
}
