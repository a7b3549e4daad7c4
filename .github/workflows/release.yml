name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  id-token: write
  attestations: write

jobs:
  release:
    runs-on: ubuntu-24.04
    # A binary runs only on the C library that it was built with, or a newer one.
    container: node:22-bookworm
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: dtolnay/rust-toolchain@stable
        with:
          targets: wasm32-unknown-unknown
      - name: Build
        run: |
          git config --global --add safe.directory "$PWD"
          scripts/package
          test -e "dist/choir_${GITHUB_REF_NAME#v}_amd64.deb"
      - name: Sign
        id: sign
        uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: dist/SHA256SUMS
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          BUNDLE: ${{ steps.sign.outputs.bundle-path }}
        run: |
          cp "$BUNDLE" dist/signature.sigstore.json
          apt-get update -qq && apt-get install -y -qq gh
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes dist/*
