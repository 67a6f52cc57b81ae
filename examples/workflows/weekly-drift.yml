# Fails, which notifies you, when something was changed outside the source. The report is the job's summary.
name: plangate drift

on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: plangate-drift

jobs:
  drift:
    name: Drift
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write # to sign in to AWS
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: aws-actions/configure-aws-credentials@61815dcd50bd041e203e49132bacad1fd04d2708 # v5.1.1
        with:
          role-to-assume: ${{ vars.AWS_PLAN_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - uses: OWNER/plangate@0000000000000000000000000000000000000000 # replace with the repository and a commit of it
        with:
          command: drift
