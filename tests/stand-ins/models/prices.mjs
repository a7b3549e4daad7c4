// OpenRouter's prices for every model, in dollars a token. It lists them as strings.
export const PRICES = {
  prompt: "0.000002",
  completion: "0.00001",
  input_cache_read: "0.0000001",
  input_cache_write: "0.0000025",
};

export const costOf = ({ input, output, cache_read, cache_write }) =>
  (input - cache_read - cache_write) * PRICES.prompt +
  output * PRICES.completion +
  cache_read * PRICES.input_cache_read +
  cache_write * PRICES.input_cache_write;
