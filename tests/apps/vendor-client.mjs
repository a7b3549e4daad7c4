// A vendor's own SDK, pointed at the stand-in. It prints what it makes of each scripted reply.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const [api, baseURL, apiKey, count] = process.argv.slice(2);
const options = { baseURL, apiKey, maxRetries: 0 };
const request = { model: "scripted", max_tokens: 100, messages: [{ role: "user", content: "Hello" }] };

async function askAnthropic() {
  const { content, stop_reason, usage } = await new Anthropic(options).messages
    .stream(request)
    .finalMessage();
  const calls = content
    .filter(({ type }) => type === "tool_use")
    .map(({ name, input }) => ({ name, arguments: input }));
  return {
    text: content.map(({ text }) => text ?? "").join(""),
    calls,
    ending: stop_reason,
    is_counted: usage.input_tokens > 0 && usage.output_tokens > 1,
  };
}

async function askOpenAI() {
  const stream = new OpenAI(options).chat.completions.stream({
    ...request,
    stream_options: { include_usage: true },
  });
  const { choices, usage } = await stream.finalChatCompletion();
  const [{ message, finish_reason }] = choices;
  const calls = message.tool_calls?.map(({ function: call }) => ({
    name: call.name,
    arguments: JSON.parse(call.arguments),
  }));
  return {
    text: message.content,
    calls: calls ?? [],
    ending: finish_reason,
    is_counted: usage.prompt_tokens > 0 && usage.completion_tokens > 1,
  };
}

async function askResponses() {
  const stream = new OpenAI(options).responses.stream({ model: request.model, input: request.messages });
  const { output, output_text, status, incomplete_details, usage } = await stream.finalResponse();
  const calls = output
    .filter(({ type }) => type === "function_call")
    .map((call) => ({ name: call.name, arguments: JSON.parse(call.arguments) }));
  return {
    text: output_text,
    calls,
    ending: incomplete_details?.reason ?? status,
    is_counted: usage?.input_tokens > 0 && usage.output_tokens > 1,
  };
}

const ask = { anthropic: askAnthropic, openai: askOpenAI, responses: askResponses }[api];
const failure = (error) => ({
  error: error.constructor.name,
  retry_after: error.headers?.get("retry-after") ?? null,
  message: error.message,
});
const outcomes = [];
while (outcomes.length < Number(count)) outcomes.push(await ask().catch(failure));
console.log(JSON.stringify(outcomes));
