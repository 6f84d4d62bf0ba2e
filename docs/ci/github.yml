# Save as .github/workflows/drill.yml. It expects scenarios under drills/,
# and a line `drillkit @ git+URL` in requirements.txt.
name: drill
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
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
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: drill-results
          path: drill-results
