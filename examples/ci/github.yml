# Copy to .github/workflows/nightly.yml, and add the secret GAME_URL. The runner needs trainbot on its PATH.
name: nightly
on:
  schedule:
    - cron: "0 3 * * *"
  workflow_dispatch:
    inputs:
      new_baseline:
        description: Accept this run as the baseline, even if it is worse than the last
        type: boolean
concurrency: nightly # two runs at once would load the same server
jobs:
  nightly:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: baseline
          key: baseline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: baseline-
      - run: examples/ci/nightly.sh "$GAME_URL"
        env:
          BUILD: ${{ github.sha }}
          GAME_URL: ${{ secrets.GAME_URL }}
          NEW_BASELINE: ${{ inputs.new_baseline }}
      - if: always() && hashFiles('report/*.md') != ''
        run: cat report/*.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: |
            report
            !report/earlier
