// Stands in for a browser's push service (RFC 8030), and for the browser behind it. It checks the
// sender's proof (RFC 8292), and decrypts each message (RFC 8291).
import { createDecipheriv, createECDH, createPublicKey, hkdfSync, randomBytes, verify } from "node:crypto";

const MAX_BODY_BYTES = 4096;
const MAX_PROOF_SECONDS = 24 * 60 * 60;
const subscriptions = [];
export const pushes = [];

/** `statuses` are given, one a request, before any message is taken. */
export function subscribe(origin, { server_key: serverKey, statuses = [] }) {
  const [browser, auth] = [createECDH("prime256v1"), randomBytes(16)];
  const keys = { p256dh: browser.generateKeys("base64url"), auth: auth.toString("base64url") };
  return {
    endpoint: `${origin}/push/${subscriptions.push({ origin, serverKey, statuses, browser, auth }) - 1}`,
    keys,
  };
}

function isProved({ origin, serverKey }, authorization = "") {
  const [, signed, claims, signature, given] =
    authorization.match(/^vapid t=([\w-]+\.([\w-]+))\.([\w-]+), ?k=([\w-]+)$/) ?? [];
  if (given !== serverKey) return false;
  const point = Buffer.from(given, "base64url");
  const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString("base64url"));
  const key = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
  const { aud, exp, sub } = JSON.parse(Buffer.from(claims, "base64url"));
  const left = exp - Date.now() / 1000;
  const isFit = aud === origin && left > 0 && left <= MAX_PROOF_SECONDS && /^(mailto|https):/.test(sub);
  return (
    isFit &&
    verify(
      "sha256",
      Buffer.from(signed),
      { key, dsaEncoding: "ieee-p1363" },
      Buffer.from(signature, "base64url"),
    )
  );
}

function decrypt({ browser, auth }, body) {
  const [salt, sender, record] = [
    body.subarray(0, 16),
    body.subarray(21, 21 + body[20]),
    body.subarray(21 + body[20]),
  ];
  const info = Buffer.concat([Buffer.from("WebPush: info\0"), browser.getPublicKey(), sender]);
  const secret = hkdfSync("sha256", browser.computeSecret(sender), auth, info, 32);
  const derive = (name, length) =>
    Buffer.from(hkdfSync("sha256", secret, salt, `Content-Encoding: ${name}\0`, length));
  const cipher = createDecipheriv("aes-128-gcm", derive("aes128gcm", 16), derive("nonce", 12));
  cipher.setAuthTag(record.subarray(-16));
  const padded = Buffer.concat([cipher.update(record.subarray(0, -16)), cipher.final()]);
  return JSON.parse(padded.subarray(0, padded.lastIndexOf(2)));
}

/** Gives the status. */
export function receive(number, headers, body) {
  const subscription = subscriptions[number];
  if (!subscription) return 404;
  if (!isProved(subscription, headers.authorization)) return 403;
  if (!/^\d+$/.test(headers.ttl) || headers["content-encoding"] !== "aes128gcm") return 400;
  if (body.length > MAX_BODY_BYTES) return 413;
  if (subscription.statuses.length > 0) return subscription.statuses.shift();
  pushes.push(decrypt(subscription, body));
  return 201;
}
