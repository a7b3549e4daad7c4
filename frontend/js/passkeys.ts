// WebAuthn wants bytes where JSON has base64url. The browser's own converters are not used,
// because the credentials that password managers return often lack them.

interface Described {
  id: string;
  type: "public-key";
}

function decode(text: string): ArrayBuffer {
  const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  return Uint8Array.from(binary, (character) => character.charCodeAt(0)).buffer;
}

function encode(bytes: ArrayBuffer): string {
  const binary = String.fromCharCode(...new Uint8Array(bytes));
  return btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

function describe(credential: Credential | null, fields: string[]): string {
  const { id, rawId, type, response } = credential as PublicKeyCredential;
  const parts = response as unknown as Record<string, ArrayBuffer | null>;
  const encoded = fields.map((field) => [field, parts[field] ? encode(parts[field]) : null]);
  return JSON.stringify({ id, rawId: encode(rawId), type, response: Object.fromEntries(encoded) });
}

export async function createPasskey(json: string): Promise<string> {
  const options = JSON.parse(json);
  const known: Described[] = options.excludeCredentials ?? [];
  const publicKey: PublicKeyCredentialCreationOptions = {
    ...options,
    challenge: decode(options.challenge),
    user: { ...options.user, id: decode(options.user.id) },
    excludeCredentials: known.map(({ id, type }) => ({ id: decode(id), type })),
  };
  const credential = await navigator.credentials.create({ publicKey });
  return describe(credential, ["attestationObject", "clientDataJSON"]);
}

export async function usePasskey(json: string): Promise<string> {
  const options = JSON.parse(json);
  const publicKey: PublicKeyCredentialRequestOptions = {
    ...options,
    challenge: decode(options.challenge),
  };
  const credential = await navigator.credentials.get({ publicKey });
  return describe(credential, ["authenticatorData", "clientDataJSON", "signature", "userHandle"]);
}
