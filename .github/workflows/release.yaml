# A tag such as v0.2.0 makes a draft release: an archive for each system, their checksums and the krew manifest.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      # The archives' text files and the scripts inside nbv need Unix line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: release/build
      - name: Try it
        run: |
          test "$(target/dist/bin/nbv --version)" = "nbv ${GITHUB_REF_NAME#v}"
          target/dist/bin/nbv diagnose -f examples/notebook-job.json --fail-on never | grep notebook.cell-error
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*.tar.gz
          if-no-files-found: error
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v4
        with: {path: dist, merge-multiple: true}
      - name: Write the checksums and the krew manifest
        run: |
          home=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          release/krew "$home" "$home/releases/download/$GITHUB_REF_NAME" dist/*.tar.gz > dist/nbv.yaml
          cd dist && sha256sum -- *.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
