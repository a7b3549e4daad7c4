// The offline page goes back to the desktop as soon as the server answers.
const RETRY_AFTER_MS = 2000;

async function retry(): Promise<void> {
  const reply = await fetch("/healthz").catch(() => undefined);
  if (reply?.ok) location.replace(location.pathname === "/offline" ? "/" : location.href.split("#")[0]!);
  else setTimeout(retry, RETRY_AFTER_MS);
}

setTimeout(retry, RETRY_AFTER_MS);
