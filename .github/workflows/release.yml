name: release
on:
  push:
    tags: ['v*']
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      matrix:
        system: ['debian:12', 'debian:13', 'ubuntu:24.04', 'ubuntu:26.04']
    container: ${{ matrix.system }}
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: test "$GITHUB_REF_NAME" = "v$(cat VERSION)"
      - run: make release
        env:
          DEBFULLNAME: ${{ github.actor }}
          DEBEMAIL: ${{ github.actor_id }}+${{ github.actor }}@users.noreply.github.com
      - uses: actions/upload-artifact@v4
        with: { name: 'release-${{ strategy.job-index }}', path: build/release }
  # A fresh container has only what the package itself asks for.
  install:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    strategy:
      matrix:
        system: ['debian:12', 'debian:13', 'ubuntu:24.04', 'ubuntu:26.04']
    container: ${{ matrix.system }}
    steps:
      - uses: actions/download-artifact@v4
        with: { name: 'release-${{ strategy.job-index }}' }
      - run: apt-get update && apt-get install -y --no-install-recommends ./ringside_*.deb
      - run: ringside stat -- date
  publish:
    needs: install
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
      - run: |
          mkdir files && cp release-*/*.deb release-0/*.iso files && cd files
          sha256sum ringside* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
