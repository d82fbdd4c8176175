# Copy to .github/workflows/certbudget.yml, and set the repository variable CERTBUDGET_GIT
# to the URL of certbudget's repository.
name: certbudget
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          # The merge commit and its first parent, which is the target branch.
          fetch-depth: 2
          persist-credentials: false
      - name: Install certbudget
        env:
          CERTBUDGET_GIT: ${{ vars.CERTBUDGET_GIT }}
        run: cargo install --locked --git "$CERTBUDGET_GIT" certbudget
      - id: certbudget
        uses: ./.github/actions/certbudget
        with:
          plan: deploy
          issued: ledger.jsonl
          base: HEAD^1
      - if: ${{ !cancelled() && steps.certbudget.outputs.reports != '' }}
        uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: certbudget
          path: ${{ steps.certbudget.outputs.reports }}
