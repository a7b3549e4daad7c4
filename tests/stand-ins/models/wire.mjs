// What every API's requests and streams are made of.
import { createHash, randomBytes } from "node:crypto";

export const pieces = (text = "") => text.match(/[^]{1,12}/gu) ?? [];
export const named = (type, rest) => `event: ${type}\ndata: ${JSON.stringify({ type, ...rest })}\n\n`;
export const random = (length) => randomBytes(length).toString("hex").slice(0, length);
export const words = (text) => text.trim().split(/\s+/);
export const strayKey = (object, known) => Object.keys(object).find((key) => !known.includes(key));

export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** A message's content as a list, which a plain string is short for. */
export const parts = ({ content }) =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);

/** Neither the order of keys nor a cache mark changes what a model reads. */
function canonical(key, value) {
  if (key === "cache_control") return undefined;
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).toSorted(([one], [other]) => (one < other ? -1 : 1)));
}

export const digest = (...values) =>
  createHash("sha256").update(JSON.stringify(values, canonical)).digest("hex").slice(0, 8);

/** A signature holds its own facts, so one stand-in honours what another of that vendor signed. */
export const seal = (signer, ...facts) => btoa([...facts, digest(signer, facts.map(String))].join("."));

export function unseal(signer, signature) {
  const facts = Buffer.from(String(signature), "base64").toString("latin1").split(".").slice(0, -1);
  return seal(signer, ...facts) === signature ? facts : null;
}
