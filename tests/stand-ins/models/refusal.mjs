// A check refuses by throwing, and the vendor then puts the refusal in its own shape.
export class Refusal extends Error {
  constructor(message, { status = 400, ...details } = {}) {
    super(message);
    Object.assign(this, { status, details });
  }
}

export function refuse(message, details) {
  throw new Refusal(message, details);
}
