// What both of OpenAI's APIs refuse.
import { gpt, lacksEffortNone } from "./names.mjs";
import { refuse } from "./refusal.mjs";
import { isObject, strayKey, words } from "./wire.mjs";

const EFFORTS = words("none minimal low medium high xhigh max");

export const missing = (param) =>
  refuse(`Missing required parameter: '${param}'.`, { param, code: "missing_required_parameter" });
export const unknown = (param) =>
  refuse(`Unknown parameter: '${param}'.`, { param, code: "unknown_parameter" });
export const unsupported = (param, advice = "") =>
  refuse(`Unsupported parameter: '${param}' is not supported with this model.${advice}`, {
    param,
    code: "unsupported_parameter",
  });

export function checkKeys(object, known, place = "") {
  const stray = strayKey(object, known);
  if (stray) unknown(place + stray);
}

export function checkOneOf(param, value, allowed) {
  if (allowed.includes(value)) return;
  const listed = allowed.map((one) => `'${one}'`).join(", ");
  refuse(`Invalid value: '${value}'. Supported values are: ${listed}.`, { param, code: "invalid_value" });
}

export function checkLength(param, text, most) {
  if (text.length > most)
    refuse(
      `Invalid '${param}': string too long. Expected a string with maximum length ${most}, but got a string with length ${text.length} instead.`,
      { param, code: "string_above_max_length" },
    );
}

export function checkEffort(param, effort, { model, temperature }) {
  if (gpt(model) >= 5.5 && effort !== "none" && (temperature ?? 1) !== 1) unsupported("temperature");
  if (!effort) return;
  if (gpt(model) < 5) unsupported(param);
  checkOneOf(param, effort, EFFORTS);
  if (effort === "none" && lacksEffortNone(model))
    refuse(`Unsupported value: 'none' is not supported with the '${model}' model.`, {
      param,
      code: "unsupported_value",
    });
}

/** Why a schema is not strict, if it is not. */
export function looseness(schema) {
  if (!isObject(schema)) return undefined;
  const { type, properties = {}, required = [], additionalProperties, items, anyOf = [] } = schema;
  if (type === "object" && additionalProperties !== false)
    return "'additionalProperties' is required to be supplied and to be false.";
  const optional = Object.keys(properties).find((name) => !required.includes(name));
  if (optional)
    return `'required' is required to be supplied and to be an array including every key in properties. Missing '${optional}'.`;
  return [...Object.values(properties), items, ...anyOf].map(looseness).find(Boolean);
}

export function checkFunction(place, { name, parameters, strict }) {
  if (!name) missing(`${place}.name`);
  if (!/^[\w-]+$/.test(name))
    refuse(
      `Invalid '${place}.name': string does not match pattern. Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'.`,
      { param: `${place}.name`, code: "invalid_value" },
    );
  checkLength(`${place}.name`, name, 128);
  const fault = strict && looseness(parameters);
  if (fault)
    refuse(`Invalid schema for function '${name}': ${fault}`, {
      param: `${place}.parameters`,
      code: "invalid_function_parameters",
    });
}
