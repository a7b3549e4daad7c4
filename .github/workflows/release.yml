name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: dtolnay/rust-toolchain@stable
        with:
          targets: wasm32-unknown-unknown
          components: clippy, rustfmt
      # As root, so that no test is skipped.
      - name: Lint and test
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" .ci/run

  build:
    strategy:
      matrix:
        include:
          - { architecture: amd64, runner: ubuntu-24.04 }
          - { architecture: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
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
          test -e "dist/choir_${GITHUB_REF_NAME#v}_${{ matrix.architecture }}.deb"
          rm dist/SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.architecture }}
          path: dist

  publish:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      attestations: write
      artifact-metadata: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum choir* | tee SHA256SUMS
      - name: Sign
        id: sign
        # A private repository can attest only on Enterprise Cloud, where the variable says so.
        if: ${{ !github.event.repository.private || vars.ATTEST == 'true' }}
        uses: actions/attest@v4
        with:
          subject-checksums: SHA256SUMS
      - name: Publish
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
          BUNDLE: ${{ steps.sign.outputs.bundle-path }}
        run: |
          [ -z "$BUNDLE" ] || cp "$BUNDLE" signature.sigstore.json
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes ./*
