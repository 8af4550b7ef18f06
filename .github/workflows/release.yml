name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  prebuild:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 20
          package-manager-cache: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - name: The tag names the package's version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
      - run: npm ci --ignore-scripts
      - run: npx tsx scripts/install-chromium.ts
      - run: npm run test:full
      - run: npm run package
      - uses: actions/upload-artifact@v6
        with:
          name: prebuilds-${{ matrix.runner }}
          path: out/package/prebuilds
          if-no-files-found: error

  pack:
    needs: prebuild
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 20
          package-manager-cache: false
      # For Emscripten, as this job builds the WebAssembly.
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - uses: actions/download-artifact@v7
        with:
          pattern: prebuilds-*
          path: out/prebuilds
          merge-multiple: true
      - run: npm ci --ignore-scripts
      - run: npm run package -- --prebuilds out/prebuilds
      - uses: actions/upload-artifact@v6
        with:
          name: tarball
          path: out/package/*.tgz
          if-no-files-found: error

  install:
    needs: pack
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        node: [20, 24]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: ${{ matrix.node }}
          package-manager-cache: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - uses: actions/download-artifact@v7
        with:
          name: tarball
          path: out/package
      - run: npm ci --ignore-scripts
      - run: npm run check:install

  portable:
    needs: pack
    uses: ./.github/workflows/portable.yml
