# Save as .github/workflows/drill.yml. It expects scenarios under drills/,
# and a line `drillkit @ git+URL` in requirements.txt.
name: drill
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  actions: read
  security-events: write
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - run: drillkit gate drills --out drill-results --summary "$GITHUB_STEP_SUMMARY"
      # These two mark the lines of a pull request. A private repository needs code scanning enabled.
      - name: Leave out waived findings, which GitHub would show
        id: sarif
        if: ${{ !cancelled() && hashFiles('drill-results/drillkit.sarif') != '' }}
        run: jq 'del(.runs[].results[] | select(.suppressions != []))' drill-results/drillkit.sarif >open.sarif
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && steps.sarif.outcome == 'success' }}
        with:
          sarif_file: open.sarif
          category: drillkit
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: drill-results
          path: drill-results
