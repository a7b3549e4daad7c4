// One file, by tus. It resumes after a lost connection, and when it is dropped again after a reload.
import { type DetailedError, Upload } from "tus-js-client";

import type { Picked } from "./picking";

/** Under the body limit that most proxies have. */
const CHUNK_BYTES = 16 * 1024 * 1024;
const RETRY_DELAYS_MS = [200, 1000, 2000, ...Array<number>(60).fill(5000)];
const PASSING_STATUSES = [0, 400, 409, 502, 503, 504];

function explain(error: Error | DetailedError): Error {
  try {
    return new Error(JSON.parse((error as DetailedError).originalResponse?.getBody() ?? "").error.message);
  } catch {
    return new Error("The upload was cut off. Upload it again, and it goes on from where it stopped.");
  }
}

/** Gives the upload's id. `onProgress` takes the bytes since it was last called, and says whether to go on. */
export function send(
  { file }: Picked,
  endpoint: string,
  destination: string,
  onProgress: (bytes: number) => boolean,
): Promise<string> {
  return new Promise((resolve, reject) => {
    if (!file || !onProgress(0)) return reject(new Error("It was cancelled."));
    let reported = 0;
    const goesOn = (sent: number): boolean => {
      const more = sent - reported;
      reported = sent;
      if (onProgress(more)) return true;
      upload.abort(true).catch(() => {});
      reject(new Error("It was cancelled."));
      return false;
    };
    const upload = new Upload(file, {
      endpoint,
      chunkSize: CHUNK_BYTES,
      retryDelays: RETRY_DELAYS_MS,
      removeFingerprintOnSuccess: true,
      fingerprint: async () => [endpoint, destination, file.size, file.lastModified].join(" "),
      onShouldRetry: (error) =>
        PASSING_STATUSES.includes(error.originalResponse?.getStatus() ?? 0) && goesOn(reported),
      onProgress: goesOn,
      onError: (error) => reject(explain(error)),
      onSuccess: () => resolve(upload.url?.split("/").at(-1) ?? ""),
    });
    upload.findPreviousUploads().then(([previous]) => {
      if (previous) upload.resumeFromPreviousUpload(previous);
      upload.start();
    }, reject);
  });
}
