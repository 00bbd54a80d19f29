// Takes jobs from web_build.py: compiles a model for the GPU, runs it, and gives back the runtime's
// log and the outputs. Judging them is left to accelerator.py.
import { Tensor, loadLiteRt } from '/@litertjs/core/dist/index.js';

const ARRAY_TYPES = {
  float32: Float32Array, int32: Int32Array, uint8: Uint8Array, bool: Uint8ClampedArray,
  int8: Int8Array, int16: Int16Array, int64: BigInt64Array,
};
// A failed compile leaks its model.
const MAX_LEAKED_BYTES = 256 << 20;

let runtime;
let log = [];
let shaders = [];
let deviceErrors = [];
let compiled = false;
let leakedBytes = 0;

for (const level of ['debug', 'log', 'info', 'warn', 'error']) {
  console[level] = (...parts) => log.push(...parts.join(' ').split('\n'));
}

window.start = async () => {
  // The JSPI build is the one that can run a graph split between GPU and CPU.
  runtime = await loadLiteRt('/@litertjs/core/wasm/', { jspi: true });
  const device = runtime.getWebGpuDevice();
  if (!device) throw new Error('Chromium offered no WebGPU adapter');
  device.addEventListener('uncapturederror', (event) => deviceErrors.push(event.error.message));
  device.lost.then((info) => deviceErrors.push(`device lost: ${info.message}`));
  const createShader = device.createShaderModule.bind(device);
  device.createShaderModule = (source) => {
    shaders.push(source.code);
    return createShader(source);
  };
  // The wrapper throws after a good compile if it does not know an input's or output's type.
  const wasm = runtime.liteRtWasm;
  const compile = wasm.compileModel;
  wasm.compileModel = async (...args) => {
    const model = await compile(...args);
    compiled = true;
    return model;
  };
};

// Ports go by name, or else by position.
async function run(model, call) {
  const runner = call.entry === null ? model : model.signatures[call.entry];
  const given = call.inputs.map(({ dtype, shape, data }) =>
    new Tensor(new ARRAY_TYPES[dtype](Uint8Array.fromBase64(data).buffer), shape));
  const inputs = call.entry === null ? given : runner.getInputDetails().map(
    ({ name }) => given[call.inputs.findIndex((input) => input.name === name)]);
  const outputs = await runner.run(inputs);
  const names = runner.getOutputDetails().map(({ name }) => name);
  const values = [];
  for (const [position, name] of call.outputs.entries()) {
    const data = await outputs[call.entry === null ? position : names.indexOf(name)].data();
    values.push(new Uint8Array(data.buffer, data.byteOffset, data.byteLength).toBase64());
  }
  for (const tensor of [...given, ...outputs]) tensor.delete();
  return values;
}

window.serve = async (job) => {
  [log, shaders, deviceErrors, compiled] = [[], [], [], false];
  const bytes = await (await fetch('/model', { method: 'POST' })).bytes();
  const outputs = [];
  let failure;
  try {
    const model = await runtime.loadAndCompile(
      bytes, { accelerator: 'webgpu', gpuOptions: { precision: job.precision } });
    for (const call of job.calls) outputs.push(...await run(model, call));
    model.delete();
  } catch (error) {
    failure = error;
    leakedBytes += bytes.byteLength;
  }
  // A shader that fails to build throws nothing: it only leaves the outputs unwritten.
  await runtime.getWebGpuDevice().queue.onSubmittedWorkDone().catch(() => {});
  const thrown = failure === undefined ? '' : String(failure?.message ?? failure);
  const wrapperRefused = /^Element type \w+ is not supported\.$/.test(thrown);
  const crashed = failure !== undefined && (compiled || failure.name !== 'Error');
  return {
    compiled, log, shaders, outputs,
    error: deviceErrors[0] ?? (wrapperRefused ? '' : thrown),
    reusable: !crashed && deviceErrors.length === 0 && leakedBytes < MAX_LEAKED_BYTES,
  };
};
