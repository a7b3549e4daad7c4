// Counts tokens, and plays the prompt cache.
import { digest } from "./wire.mjs";

const PICTURE_TOKENS = 1000;

export function tokens(value) {
  let pictures = 0;
  const text = JSON.stringify(value, function (key, inner) {
    if (typeof inner !== "string") return inner;
    const kept =
      key === "data" && this.type === "base64" ? "" : /^data:image\/[\w+.-]+;base64,/.exec(inner)?.[0];
    if (kept === undefined) return inner;
    pictures += 1;
    return kept;
  });
  return Math.ceil(text.length / 4) + pictures * PICTURE_TOKENS;
}

const markOf = (unit) => [unit].flat().findLast((part) => part?.cache_control)?.cache_control;

/** `prompt` is a list of units in the order that the model reads them; each is cached whole. */
function cache(state, { body, vendor }, prompt, input) {
  const { reads = true, writes = false, needsMark = false } = vendor.cache?.(body.model) ?? {};
  const end = needsMark && !body.cache_control ? prompt.findLastIndex(markOf) + 1 : prompt.length;
  const before = state.cached;
  state.cached = prompt.slice(0, end).map((unit) => digest(body.model, unit));
  if (!reads || end === 0) return {};
  const size = (count) => (count === 0 ? 0 : Math.min(input, tokens(prompt.slice(0, count))));
  const differs = state.cached.findIndex((unit, at) => unit !== before[at]);
  const cache_read = size(differs < 0 ? end : differs);
  const cache_write = writes ? (end === prompt.length ? input : size(end)) - cache_read : 0;
  const isForAnHour = (body.cache_control ?? markOf(prompt[end - 1]))?.ttl === "1h";
  return { cache_read, cache_write, cache_write_1h: isForAnHour ? cache_write : 0 };
}

export function usageOf(state, request, input, reply) {
  const prompt = request.api.prompt(request.body);
  const usage = {
    input,
    output: tokens(reply),
    cache_read: 0,
    cache_write: 0,
    cache_write_1h: 0,
    ...(state.script.caches && cache(state, request, prompt, reply.usage?.input ?? input)),
    ...reply.usage,
  };
  return { ...usage, cache_write: Math.max(usage.cache_write, usage.cache_write_1h) };
}
