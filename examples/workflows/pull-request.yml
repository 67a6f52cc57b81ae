# Checks and reviews each pull request. It needs no cloud account.
name: plangate review

on: pull_request

permissions: {}

concurrency:
  group: plangate-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    name: Review
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
      security-events: write # for the SARIF upload
      actions: read # for the SARIF upload in a private repository
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/plangate@0000000000000000000000000000000000000000 # replace with the repository and a commit of it
