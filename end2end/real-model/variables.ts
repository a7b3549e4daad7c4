// The variables that size the check and the benchmark.
export function wholeNumber(name: string, otherwise: number) {
  const text = process.env[name] || String(otherwise);
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`${name} must be a whole number above 0, not "${text}".`);
  return Number(text);
}
