declare module "choir-wasm" {
  export default function init(options: { module_or_path: URL }): Promise<unknown>;
  export function hydrate(): void;
  export function mount(session: string, options: string): void;
}
