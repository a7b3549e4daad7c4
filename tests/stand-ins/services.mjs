// Mail and chat services, each refusing what its documentation says that it refuses.
//
//   POST /services/settings  gives the variables that point a Choir server here
//   POST /services/sent      gives every message that was taken, as {service, to, text, …}
//   POST /services/fail      {path, status, headers?, body?, times?, late?} fails the next requests
//                            whose method and path match. With `late`, they take effect first.
//   POST /services/update    gives Telegram's bot an update
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { BOT_TOKEN, github, githubControl } from "./github.mjs";

const KEYS = { resend: "re_5d1c90aa", telegram: "42:tg-7be0c2", whatsapp: "wa-token-31f8" };
const [sent, faults, idempotent] = [[], [], new Map()];
let [updates, lastUpdate, webhook] = [[], 100, undefined];

const settings = (origin) => ({
  CHOIR_PRIVATE_HOSTS: "127.0.0.2",
  CHOIR_MAIL_FROM: "Choir <choir@example.com>",
  CHOIR_RESEND_URL: `${origin}/resend`,
  CHOIR_RESEND_KEY: KEYS.resend,
  CHOIR_TELEGRAM_URL: `${origin}/telegram`,
  CHOIR_TELEGRAM_TOKEN: KEYS.telegram,
  CHOIR_WHATSAPP_URL: `${origin}/whatsapp/v25.0`,
  CHOIR_WHATSAPP_TOKEN: KEYS.whatsapp,
  CHOIR_WHATSAPP_PHONE_ID: "77",
  CHOIR_WHATSAPP_APP_SECRET: "app-secret",
  CHOIR_WHATSAPP_VERIFY_TOKEN: "verify-token",
  CHOIR_WHATSAPP_TEMPLATE: "code",
  CHOIR_WHATSAPP_NOTICE_TEMPLATE: "notice",
  CHOIR_GITHUB_URL: origin,
  GITHUB_BOT_TOKEN: BOT_TOKEN,
  CHOIR_REVIEW_POLL_SECONDS: "1",
});

function resend({ headers, body }) {
  const refuse = (statusCode, name) => [statusCode, { statusCode, name, message: name }];
  if (!headers["user-agent"]) return [403, { code: 1010 }];
  if (headers.authorization !== `Bearer ${KEYS.resend}`) return refuse(403, "invalid_api_key");
  if (!body.from || !body.to?.length || !body.subject) return refuse(422, "missing_required_field");
  const [key, content] = [headers["idempotency-key"], JSON.stringify(body)];
  if (idempotent.has(key))
    return idempotent.get(key) === content ? [200, { id: key }] : refuse(409, "invalid_idempotent_request");
  if (key) idempotent.set(key, content);
  sent.push({ ...body, service: "email", to: body.to[0], at: Date.now() });
  return [200, { id: key }];
}

async function telegram({ path, body }) {
  const [, bot, method] = path.split("/");
  const refuse = (error_code, description) => [error_code, { ok: false, error_code, description }];
  let result = true;
  if (bot !== `bot${KEYS.telegram}`) return refuse(401, "Unauthorized");
  if (method === "getMe") {
    result = { id: 42, is_bot: true, username: "choir_test_bot" };
  } else if (method === "setWebhook" || method === "deleteWebhook") {
    webhook = body.url;
    if (webhook) sent.push({ service: "webhook", to: webhook, text: body.secret_token });
  } else if (method === "getUpdates") {
    if (webhook) return refuse(409, "Conflict: a webhook is active");
    updates = updates.filter((update) => update.update_id >= body.offset);
    for (let waited = 0; updates.length === 0 && waited < body.timeout * 1000; waited += 20) await sleep(20);
    result = updates;
  } else if (method === "sendMessage") {
    if (!body.text || body.text.length > 4096) return refuse(400, "Bad Request: message is too long");
    if (body.reply_markup?.inline_keyboard.flat().some((one) => Buffer.byteLength(one.callback_data) > 64))
      return refuse(400, "Bad Request: BUTTON_DATA_INVALID");
    sent.push({ ...body, service: "telegram", to: String(body.chat_id), at: Date.now() });
  } else if (method !== "answerCallbackQuery") {
    return refuse(404, "Not Found");
  }
  return [200, { ok: true, result }];
}

function whatsapp({ method, path, headers, body }) {
  const refuse = (status, code) => [status, { error: { message: "Refused", type: "OAuthException", code } }];
  if (headers.authorization !== `Bearer ${KEYS.whatsapp}`) return refuse(401, 190);
  if (`${method} ${path}` === "GET /v25.0/77")
    return [200, { id: "77", display_phone_number: "+1 202-555-0177" }];
  if (path !== "/v25.0/77/messages" || body.messaging_product !== "whatsapp") return refuse(400, 100);
  const [code, again] = body.template?.components.map(({ parameters }) => parameters[0].text) ?? [];
  const isCode = body.template?.name === "code";
  if (isCode ? code !== again || code.length > 15 : /\n/.test(code)) return refuse(400, 132_018);
  if (body.text?.body.length > 4096) return refuse(400, 100);
  // As with Mexican numbers, whose WhatsApp id has one more digit.
  const id = body.to?.replace(/^\+/, "").replace(/^52(?!1)/, "521");
  if (id ? !/^\d+$/.test(id) : !/^[A-Z]{2}\.\w+$/.test(body.recipient)) return refuse(400, 131_009);
  if (!id && isCode) return refuse(400, 131_062);
  const receipt = `wamid.out${sent.length}`;
  sent.push({
    service: "whatsapp",
    to: id ?? body.recipient,
    receipt,
    text: isCode ? `${code} is your code` : (code ?? body.text.body),
    template: body.template?.name,
    at: Date.now(),
  });
  return [
    200,
    {
      contacts: [id ? { input: body.to, wa_id: id } : { input: body.recipient, user_id: body.recipient }],
      messages: [{ id: receipt }],
    },
  ];
}

function control({ path, body, origin }) {
  if (path === "/fail") faults.push({ times: 1, ...body });
  if (path === "/update") updates.push({ update_id: (lastUpdate += 1), ...body });
  return [200, { "/settings": settings(origin), "/sent": sent }[path] ?? {}];
}

const SERVICES = {
  "/services": control,
  "/resend": resend,
  "/telegram": telegram,
  "/whatsapp": whatsapp,
  "/api/v3": github,
  "/github": githubControl,
};

/** False if the request is for none of them. */
export async function serveService(request, response, { pathname, searchParams }, folder) {
  const { method, headers } = request;
  const prefix = Object.keys(SERVICES).find((one) => pathname.startsWith(`${one}/`));
  const fault = faults.find((one) => one.times > 0 && new RegExp(one.path).test(`${method} ${pathname}`));
  if (!prefix && !fault) return false;
  let reply;
  if (fault) fault.times -= 1;
  if (!fault || fault.late) {
    const body = JSON.parse((await readText(request)) || "{}");
    const [origin, path] = [`http://${headers.host}`, pathname.slice(prefix.length)];
    reply = await SERVICES[prefix]({ method, path, query: searchParams, headers, body, origin, folder });
  }
  if (fault) sent.push({ service: "fault", to: fault.path, at: Date.now() });
  const [status, body, more] = fault ? [fault.status, fault.body ?? {}, fault.headers] : reply;
  response
    .writeHead(status, { "content-type": "application/json", ...more })
    .end(Buffer.isBuffer(body) ? body : JSON.stringify(body));
  return true;
}

/** It greylists: the first try for each address is put off. */
const greylisted = new Set();
export const smtp = createServer((socket) => {
  let [to, lines] = [undefined, undefined];
  const say = (reply) => socket.write(`${reply}\r\n`);
  socket.on("error", () => {});
  say("220 outside");
  createInterface({ input: socket, crlfDelay: Infinity }).on("line", (line) => {
    if (lines && line !== ".") return lines.push(line);
    if (lines) sent.push({ service: "email", to, text: lines.join("\n") });
    lines = line === "DATA" ? [] : undefined;
    to = line.match(/^RCPT TO:<(.*)>/)?.[1] ?? to;
    if (line.startsWith("RCPT") && !greylisted.has(to)) return greylisted.add(to) && say("451 Try later");
    return say({ DATA: "354 Go on", QUIT: "221 Bye" }[line] ?? "250 OK");
  });
});
