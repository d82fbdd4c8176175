# Copy to .github/actions/certbudget/action.yml. It needs certbudget on the PATH.
name: certbudget
description: Fail if Let's Encrypt would refuse the certificates that a change adds
inputs:
  plan:
    description: The plan, a file or folder in the repository
    required: true
  issued:
    description: The history, such as a ledger
    default: ""
  base:
    description: The commit whose plan is deployed already; it must have been fetched
    default: ""
outputs:
  status:
    description: 0 fits, 1 blocked, 2 unknown
    value: ${{ steps.check.outputs.status }}
  reports:
    description: The folder that holds certbudget.html and certbudget.sarif
    value: ${{ steps.check.outputs.reports }}
runs:
  using: composite
  steps:
    - id: check
      shell: bash
      # Inputs go through the environment, so that none can become part of the script.
      env:
        PLAN: ${{ inputs.plan }}
        ISSUED: ${{ inputs.issued }}
        BASE: ${{ inputs.base }}
      run: |
        : "${PLAN:?the input plan is required}"
        reports=$(mktemp -d "$RUNNER_TEMP/certbudget.XXXXXX")
        options=(--format github "--write=markdown=$reports/summary.md")
        options+=("--write=html=$reports/certbudget.html" "--write=sarif=$reports/certbudget.sarif")
        if [ -n "$ISSUED" ]; then options+=("--issued=$ISSUED"); fi
        if [ -n "$BASE" ]; then
          base=$(mktemp -d "$RUNNER_TEMP/base.XXXXXX")
          git archive --end-of-options "$BASE" | tar -x -C "$base"
          # A plan that this change adds has an empty baseline.
          [ -e "$base/$PLAN" ] || mkdir -p "$base/$PLAN"
          options+=("--baseline=$base/$PLAN")
        fi
        status=0
        certbudget check "${options[@]}" -- "$PLAN" || status=$?
        if [ -f "$reports/summary.md" ]; then cat "$reports/summary.md" >> "$GITHUB_STEP_SUMMARY"; fi
        printf 'status=%s\nreports=%s\n' "$status" "$reports" >> "$GITHUB_OUTPUT"
        exit "$status"
