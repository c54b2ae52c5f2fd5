# Reviews what a pull request changes. Copy it to .github/workflows/remit.yml.
#
# Set the variables REMIT_MODEL and REMIT_DEB, the URL of Remit's Debian package, and the secret of your provider.
# To fail only on new findings, commit a report as .remit-baseline.json: remit report RUN -o .remit-baseline.json
name: Remit
on: pull_request
permissions:
  contents: read
  security-events: write
jobs:
  review:
    if: github.event.pull_request.head.repo.full_name == github.repository # a fork gets no secret
    runs-on: ubuntu-latest
    env:
      REMIT_MODEL: ${{ vars.REMIT_MODEL }}
      BASE: origin/${{ github.base_ref }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install
        env:
          REMIT_DEB: ${{ vars.REMIT_DEB }}
        run: |
          curl -fsSL "$REMIT_DEB" -o "$RUNNER_TEMP/remit.deb"
          sudo apt-get install -y "$RUNNER_TEMP/remit.deb"
      - name: Review
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          # The baseline is the base branch's, so that a change cannot excuse itself.
          known=()
          if git show "$BASE:.remit-baseline.json" > "$RUNNER_TEMP/baseline.json"; then known=(--baseline "$RUNNER_TEMP/baseline.json"); fi
          remit run "Review the changes for security flaws." --base "$BASE" --budget cost=10 --fail-on high "${known[@]}"
      - name: Report
        id: report
        if: ${{ !cancelled() }}
        run: |
          if [ "$(remit ls --json | jq length)" -gt 0 ]; then
            remit report last -o "$RUNNER_TEMP/remit.sarif"
            echo written=true >> "$GITHUB_OUTPUT"
          fi
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && steps.report.outputs.written == 'true' }}
        with:
          sarif_file: ${{ runner.temp }}/remit.sarif
          category: remit
