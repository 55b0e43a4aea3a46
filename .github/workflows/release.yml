name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false
      # Git allows a tag's name to hold characters that make and the shell would act on.
      - run: '[[ $GITHUB_REF_NAME =~ ^v[0-9][0-9A-Za-z.+-]*$ ]]'
      - run: make test
      - run: make dist VERSION="$GITHUB_REF_NAME"
      - name: Publish the archives, with the changelog's first section
        run: |
          awk '/^## / { sections++; next } sections == 1' CHANGELOG.md >"$RUNNER_TEMP/notes.md"
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes-file "$RUNNER_TEMP/notes.md"
        env:
          GH_TOKEN: ${{ github.token }}
