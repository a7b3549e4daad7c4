// Runs first in a previewed page. The `localhost` that it calls is its sandbox's, so such a call
// goes to the page's own host, with the port in the query. The cookies are then one jar, as on localhost.
const LOOPBACK = new Set(["localhost", "127.0.0.1", "0.0.0.0", "[::1]", "[::]"]);
const WORKSPACE = /[0-9a-f]{32}\..*/.exec(location.hostname)?.[0];

function portOf({ hostname, port, protocol, host }: URL): string | undefined {
  if (!/^(http|ws)s?:$/.test(protocol) || host === location.host) return undefined;
  if (LOOPBACK.has(hostname) || hostname === location.hostname) return port || undefined;
  const [, named, workspace] = /^(\d+)-(.*)/.exec(hostname) ?? [];
  return workspace === WORKSPACE ? named : undefined;
}

function rerouted<T>(address: T): T | string {
  let url: URL;
  try {
    url = new URL(String(address), document.baseURI);
  } catch {
    return address;
  }
  const port = portOf(url);
  if (!port) return address;
  const origin = url.protocol.startsWith("ws") ? location.origin.replace("http", "ws") : location.origin;
  return `${origin}${url.pathname}${url.search ? `${url.search}&` : "?"}choir-port=${port}`;
}

const plainFetch = window.fetch;
window.fetch = async (input, options) => {
  if (!(input instanceof Request)) return plainFetch(rerouted(input), options);
  if (rerouted(input.url) === input.url) return plainFetch(input, options);
  const request = new Request(input, options);
  const { method, headers, signal, cache, redirect, keepalive } = request;
  // A body that is a stream can be sent only over HTTP/2.
  const body = ["GET", "HEAD"].includes(method) ? null : await request.arrayBuffer();
  return plainFetch(rerouted(request.url), { method, headers, signal, cache, redirect, keepalive, body });
};

const construct: ProxyHandler<typeof WebSocket & typeof EventSource>["construct"] = (
  kind,
  [address, ...rest],
  own,
) => Reflect.construct(kind, [rerouted(address), ...rest], own);
window.WebSocket = new Proxy(WebSocket, { construct });
window.EventSource = new Proxy(EventSource, { construct });
XMLHttpRequest.prototype.open = new Proxy(XMLHttpRequest.prototype.open, {
  apply: (open, request, [method, address, ...rest]) =>
    Reflect.apply(open, request, [method, rerouted(address), ...rest]),
});

// A framework that hydrates the whole document must find only its own elements.
document.currentScript?.remove();

export {};
