// Signs Claude's thinking blocks, and checks them when they come back.
//
// A signature names the conversation before its message and the thinking block before itself. So
// blocks may go from the start or the end, but a gap shows, and so does one that is put back.
import { claude } from "./names.mjs";
import { refuse } from "./refusal.mjs";
import { digest, parts, random, seal, unseal } from "./wire.mjs";

const isThinking = ({ type }) => type === "thinking" || type === "redacted_thinking";
const dropsMismatches = (body) => body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block";

/** Where a block sits in its message. Arguments are left out, since broken ones cannot go back. */
const position = (content, index) =>
  digest(
    content
      .slice(0, index)
      .flatMap(({ type, text, id }) => (type === "text" ? text.trim() || [] : (id ?? type))),
  );

function factsOf({ signature, data }) {
  const facts = unseal("anthropic", signature ?? data);
  if (!facts) return null;
  const [id, previous, prefix, text, place, count] = facts;
  return { id, previous, prefix, text, place, count: Number(count) };
}

function checkLatest(content, at) {
  const count = content.filter(isThinking).length;
  for (const [index, block] of content.entries()) {
    const facts = isThinking(block) && factsOf(block);
    if (!facts) continue;
    if (
      facts.count !== count ||
      facts.text !== digest(block.thinking) ||
      facts.place !== position(content, index)
    )
      refuse(
        `messages.${at}.content.${index}: \`thinking\` or \`redacted_thinking\` blocks in the latest assistant message cannot be modified. These blocks must remain as they were in the original response.`,
      );
  }
}

/** Reads the conversation, and returns what a block that follows it is bound to. */
function follow(body) {
  let prefix = digest(parts({ content: body.system }), body.tools ?? []);
  let previous = "";
  for (const [at, message] of body.messages.entries()) {
    const [content, before] = [parts(message), prefix];
    for (const [index, block] of content.entries()) {
      if (!isThinking(block)) {
        prefix = digest(prefix, message.role, block);
        continue;
      }
      const invalid = `messages.${at}.content.${index}: Invalid \`signature\` in \`thinking\` block`;
      const facts = factsOf(block);
      if (facts?.text !== digest(block.thinking)) refuse(invalid);
      const isBound = facts.prefix === before && (!previous || facts.previous === previous);
      // Older models bind a block to nothing but its text.
      if (isBound || claude(body.model) < 5) previous = facts.id;
      else if (!dropsMismatches(body)) refuse(`${invalid}. The block is bound to a different conversation.`);
    }
  }
  return { prefix, previous };
}

export function checkThinking(body) {
  const latest = body.messages.findLastIndex(({ role }) => role === "assistant");
  if (latest >= 0) checkLatest(parts(body.messages[latest]), latest);
  follow(body);
}

export function signed(body, content) {
  const count = content.filter(isThinking).length;
  let { prefix, previous } = follow(body);
  return content.map((block, index) => {
    if (!isThinking(block)) return block;
    const id = random(8);
    const signature = seal(
      "anthropic",
      id,
      previous,
      prefix,
      digest(block.thinking),
      position(content, index),
      count,
    );
    previous = id;
    return { ...block, signature };
  });
}
