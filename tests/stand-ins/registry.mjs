// Runs Debian's docker-registry on loopback, and pushes small images to it. They are made from this
// machine's busybox, musl and bash, since no public registry is needed to test a pull.
//
//   musl:1     has no glibc and no bash. `libc` is linked against musl. It has two layers and an index.
//   glibc:1    has bash and its libraries
//   escape:1   has a layer that names a path above its root
//   flood:1    has a layer that unpacks to 200 MB
//   damaged:1  has a layer that was changed in the registry's storage
//
// Its arguments are a folder and, for a private registry, a password for the user `reader`. It prints
// its host and port, then the digest of glibc:1, and ends when its standard input closes.
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { gzipSync } from "node:zlib";

const [folder, password] = process.argv.slice(2);
const ARCHITECTURE = process.arch === "x64" ? "amd64" : process.arch;
const OCI = "application/vnd.oci.image";
const BUSYBOX = `mkdir -p bin etc usr/bin; cp "$(command -v busybox)" bin/
  for name in $(busybox --list); do [ -e "bin/$name" ] || ln -s /bin/busybox "bin/$name"; done
  echo 'root:x:0:0::/root:/bin/sh' > etc/passwd; ln -s /bin/env usr/bin/env`;
const MUSL = `${BUSYBOX}; mkdir lib; cp -L /lib/ld-musl-* lib/; echo 'PRETTY_NAME=Musl' > etc/os-release; touch etc/old
  printf '#include <stdio.h>\\nint main() { puts("musl runs"); }' | musl-gcc -x c -o bin/libc -`;
const GLIBC = `${BUSYBOX}; rm -f bin/bash; cp /bin/bash bin/; echo 'PRETTY_NAME=Glibc' > etc/os-release
  ldd /bin/bash | grep -o '/[^ ]*' | xargs cp -L --parents -t .`;

function shell(line, cwd = folder) {
  return execFileSync("bash", ["-ec", line], { cwd, maxBuffer: 1 << 30 });
}

function layer(name, line, flags = "") {
  mkdirSync(join(folder, name));
  shell(line, join(folder, name));
  return gzipSync(shell(`tar -C ${name} ${flags} -c .`), { level: 1 });
}

async function start() {
  const settings = {
    version: "0.1",
    log: { accesslog: { disabled: true } },
    storage: { filesystem: { rootdirectory: join(folder, "storage") } },
    http: { addr: "127.0.0.1:0" },
  };
  if (password) {
    const hash = execFileSync("perl", [
      "-e",
      "print crypt($ARGV[0], q($2y$05$) . 'abcdefghijklmnopqrstuu')",
      password,
    ]);
    writeFileSync(join(folder, "htpasswd"), `reader:${hash}\n`);
    settings.auth = { htpasswd: { realm: "test", path: join(folder, "htpasswd") } };
  }
  writeFileSync(join(folder, "config.yml"), JSON.stringify(settings));
  const registry = spawn("docker-registry", ["serve", join(folder, "config.yml")], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  process.on("exit", () => registry.kill());
  return new Promise((resolve, reject) => {
    createInterface(registry.stderr).on("line", (line) => {
      const found = line.match(/listening on (127\.0\.0\.1:\d+)/);
      if (found) resolve(found[1]);
    });
    registry.on("error", reject).on("exit", () => reject(new Error("docker-registry ended")));
  });
}

mkdirSync(folder, { recursive: true });
const host = await start();

async function send(method, url, body, type = "application/octet-stream") {
  const login = password ? { authorization: `Basic ${btoa(`reader:${password}`)}` } : {};
  const request = { method, body, headers: { ...login, "content-type": type } };
  const reply = await fetch(new URL(url, `http://${host}`), request);
  if (!reply.ok) throw new Error(`${method} ${url}: ${await reply.text()}`);
  return reply;
}

function describe(mediaType, bytes) {
  return {
    mediaType,
    size: bytes.length,
    digest: `sha256:${createHash("sha256").update(bytes).digest("hex")}`,
  };
}

async function pushBlob(name, mediaType, bytes) {
  const [described, begun] = [describe(mediaType, bytes), await send("POST", `/v2/${name}/blobs/uploads/`)];
  await send("PUT", `${begun.headers.get("location")}&digest=${described.digest}`, bytes);
  return described;
}

async function pushManifest(name, kind, fields) {
  const mediaType = `${OCI}.${kind}.v1+json`;
  const bytes = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType, ...fields }));
  await send("PUT", `/v2/${name}/manifests/1`, bytes, mediaType);
  return describe(mediaType, bytes);
}

async function pushImage(name, ...contents) {
  const Env = ["PATH=/usr/bin:/bin", `FROM_IMAGE=${name}`, "HOME=/root"];
  const facts = {
    architecture: ARCHITECTURE,
    os: "linux",
    config: { Env },
    rootfs: { type: "layers", diff_ids: [] },
  };
  const config = await pushBlob(name, `${OCI}.config.v1+json`, Buffer.from(JSON.stringify(facts)));
  const layers = await Promise.all(
    contents.map((bytes) => pushBlob(name, `${OCI}.layer.v1.tar+gzip`, bytes)),
  );
  return { manifest: await pushManifest(name, "manifest", { config, layers }), layers };
}

const base = layer("musl", MUSL);
const musl = await pushImage(
  "musl",
  base,
  layer("more", "mkdir etc; touch etc/.wh.old; echo /bin/libc > etc/ld.so.preload"),
);
const glibc = await pushImage("glibc", layer("glibc", GLIBC));
await pushManifest("musl", "index", {
  manifests: [{ ...musl.manifest, platform: { architecture: ARCHITECTURE, os: "linux" } }],
});
await pushImage("escape", base, layer("escape", "touch out", "-P --transform s,out,../out,"));
await pushImage("flood", base, layer("flood", "truncate -s 200M zeros"));
const [changed, other] = ["one", "two"].map((word) =>
  gzipSync(shell(`echo ${word} > word; tar -c word`), { level: 0 }),
);
const hex = (await pushImage("damaged", base, changed)).layers[1].digest.slice("sha256:".length);
writeFileSync(join(folder, "storage/docker/registry/v2/blobs/sha256", hex.slice(0, 2), hex, "data"), other);

console.log(`${host}\n${glibc.manifest.digest}`);
process.stdin.on("end", () => process.exit()).resume();
