// Loaded into every Node in a sandbox. Before 22.21, Node's fetch ignores the proxy variables, so
// this sends it through the gate. Nothing more is loaded until fetch is first called.
"use strict";

/** @typedef {{ protocol: string, hostname: string, port: string }} Place */
/** @typedef {(error: Error | null, socket?: import("node:stream").Duplex) => void} Connected */

const DISPATCHER = Symbol.for("undici.globalDispatcher.1");
const OWN_HOSTS = ["localhost", "127.0.0.1", "::1", "0.0.0.0", "sandbox"];

/** @type {(proxy: string, place: Place, connected: Connected) => void} */
function connect(proxy, { protocol, hostname, port: givenPort }, connected) {
  const net = require("node:net");
  const host = hostname.replace(/^\[|\]$/g, "");
  const port = Number(givenPort) || (protocol === "https:" ? 443 : 80);
  /** @param {import("node:net").Socket} socket */
  const opened = (socket) => {
    if (protocol !== "https:") return connected(null, socket);
    const servername = net.isIP(host) ? undefined : host;
    const secured = require("node:tls").connect({ socket, host, servername });
    secured
      .once("error", connected)
      .once("secureConnect", () => connected(null, secured.off("error", connected)));
  };
  if (OWN_HOSTS.includes(host)) {
    const socket = net.connect({ host, port, autoSelectFamily: true });
    socket.once("error", connected).once("connect", () => opened(socket.off("error", connected)));
    return;
  }
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const request = require("node:http").request(proxy, { method: "CONNECT", path, agent: false });
  request.once("error", connected).once("connect", (reply, socket) => {
    if (reply.statusCode === 200) return opened(socket);
    socket.destroy();
    connected(new Error(reply.statusMessage));
  });
  request.end();
}

const proxy = process.env.HTTPS_PROXY;
if (proxy && "fetch" in globalThis && !process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  const plainFetch = globalThis.fetch;
  globalThis.fetch = function fetch(input, options) {
    // A program that has set a dispatcher of its own keeps it.
    if (!Reflect.get(globalThis, DISPATCHER)?.throughGate) sendThrough(proxy);
    return plainFetch(input, options);
  };
}

/** @param {string} gate */
function sendThrough(gate) {
  // Using any of fetch's classes makes Node set up its default dispatcher.
  void new Headers();
  const Agent = Reflect.get(globalThis, DISPATCHER).constructor;
  if (Agent.name !== "Agent") return;
  const agent = new Agent({ connect: connect.bind(null, gate) });
  Reflect.set(globalThis, DISPATCHER, Object.assign(agent, { throughGate: true }));
}
