// A real Caddy on the Caddyfile that Choir ships, with certificates from Caddy's own authority.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";

import { freePort, listen } from "./ports";
import { started } from "./processes";

const SHIPPED = readFileSync(join(import.meta.dirname, "../../packaging/Caddyfile"), "utf8");
export const SITE = "choir.example.com";
export const PREVIEW_HOSTS = SHIPPED.match(/p\d\.example\.net/g);

export class Caddy {
  /** It stands in for DNS: the browser asks this proxy for any host, and gets Caddy. */
  async route() {
    this.proxy = createServer((_, reply) => reply.destroy()).on("connect", (_, browser) => {
      const caddy = connect({ host: "127.0.0.1", port: this.port, noDelay: true });
      browser.on("error", () => {}).on("close", () => caddy.destroy());
      caddy.on("error", () => {}).on("close", () => browser.destroy());
      browser.write("HTTP/1.1 200 OK\r\n\r\n");
      browser.pipe(caddy).pipe(browser);
    });
    this.port = await freePort();
    return `http://127.0.0.1:${await listen(this.proxy)}`;
  }

  async serve(server) {
    const [file, domain] = [join(server.folder, "Caddyfile"), server.env.CHOIR_PREVIEW_DOMAIN];
    const local = `admin off\nlocal_certs\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1\nhttps_port ${this.port}`;
    const sites = domain ? SHIPPED.replace(PREVIEW_HOSTS.join(", "), `*.${domain}`) : SHIPPED;
    writeFileSync(file, `{\n${local}\n}\n${sites.replace(":9090", `:${server.port}`)}`);
    const env = { PATH: process.env.PATH, HOME: server.folder };
    const issued = new RegExp(
      `(certificate obtained successfully[^]*){${domain ? 2 : 1 + PREVIEW_HOSTS.length}}`,
    );
    this.child = await started("caddy", ["run", "--config", file], issued, { env });
  }

  async stop() {
    this.proxy.close();
    if (this.child?.kill("SIGKILL")) await once(this.child, "exit");
  }
}
