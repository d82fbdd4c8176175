# Add to .gitlab-ci.yml, and set the variable CERTBUDGET_GIT to the URL of certbudget's repository.
certbudget:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    PLAN: deploy
    ISSUED: ledger.jsonl
  script:
    - cargo install --locked --git "$CERTBUDGET_GIT" certbudget
    - base=$(mktemp -d)
    - git archive "$CI_MERGE_REQUEST_DIFF_BASE_SHA" | tar -x -C "$base"
    - test -e "$base/$PLAN" || mkdir -p "$base/$PLAN"
    - certbudget check --baseline "$base/$PLAN" --issued "$ISSUED" --write html=certbudget.html -- "$PLAN"
  artifacts:
    when: always
    expose_as: certbudget
    paths: [certbudget.html]
