// What a model's name says of it. Versions of other families are NaN, so no comparison holds.
const version = (match) => (match ? Number(`${match[1]}.${match[2] ?? 0}`) : NaN);

export const claude = (model) => version(/claude-(?:[a-z]+-)?(\d)(?:[-.](\d)(?!\d))?/.exec(model));
export const gpt = (model) => version(/^gpt-(\d)(?:\.(\d))?/.exec(model));
export const gemini = (model) => version(/gemini-(\d)(?:\.(\d))?/.exec(model));

export const cannotStopThinking = (model) =>
  /claude-(fable|mythos)/.test(model) || (claude(model) >= 5.5 && !model.includes("haiku"));

export const lacksEffortNone = (model) =>
  gpt(model) === 5 || /^gpt-6(\.\d)?-astra|^gpt-6\.\d-sol/.test(model);

export function outputLimit(model) {
  if (claude(model) <= 4.5) return 64_000;
  if (gpt(model) < 5) return gpt(model) === 4.1 ? 32_768 : 16_384;
  if (gemini(model) > 0) return 65_536;
  return model.includes("deepseek") ? 393_216 : 128_000;
}
