# Fails when a result differs from baseline.yaml. Copy this file to .github/workflows/.
# docs/ci.md in opconform's repository says how to record the baseline.
name: conformance

on: [push, pull_request]

permissions:
  contents: read

jobs:
  operators:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      # This expects opconform's repository as a submodule. Install your own build of the runtime
      # after it, or pin the release with which you recorded the baseline.
      - name: Install opconform
        run: pip install ./third_party/opconform

      - name: Run the cases
        run: opconform run ops generated -b onnxruntime --baseline baseline.yaml

      - name: Write the job summary
        if: ${{ !cancelled() }}
        run: opconform report opconform-results --format markdown >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the results and the HTML report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: conformance
          path: opconform-results
